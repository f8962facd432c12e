name: Install Seaglass
description: Installs the locked dependencies into .venv and puts `seaglass` on the path.

runs:
  using: composite
  steps:
    - uses: actions/setup-python@v6
      with:
        python-version-file: .python-version
    - shell: bash
      run: |
        make install
        echo "$PWD/.venv/bin" >>"$GITHUB_PATH"
