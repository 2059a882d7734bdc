# Copy this to .github/workflows/ in your application. It takes the wheel from the address in the
# repository's variable DSLENS_WHEEL_URL.
name: Datastore queries

on: pull_request

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - run: pipx install "$WHEEL"
        env:
          WHEEL: ${{ vars.DSLENS_WHEEL_URL }}
      # Each finding appears on its line of the pull request.
      - run: dslens check . --format github
