from docs.generate_reference import PAGE, reference


def test_the_reference_page_is_current():
    assert PAGE.read_text("utf-8") == reference(), "Run: python -m docs.generate_reference"
