"""`python -m sketchtrack.cli`, for when the `sketchtrack` program is not on the PATH."""

from sketchtrack.cli.main import main

if __name__ == "__main__":
    main()
