"""`python -m topictree` is the `topictree` command."""

from topictree.service.cli.main import main

if __name__ == "__main__":
    main()
