"""The token table: a stand-in for the model that costs little more than tokenising."""
