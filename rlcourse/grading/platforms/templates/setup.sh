#!/usr/bin/env bash
# Gradescope runs this once, as root, to build the image.
set -euo pipefail
umask 022  # Submissions may run as another user, who must be able to read Python.
source_folder=$(cd "$(dirname "$0")" && pwd)
venv=$(dirname "$source_folder")/venv

# Ubuntu 22.04's Python is too old. Unless the image has the instructor's version, uv fetches it.
if python@PYTHON@ -c 'import ensurepip' 2>/dev/null; then
    python@PYTHON@ -m venv "$venv"
else
    python3 -m pip --version >/dev/null 2>&1 || { apt-get update && apt-get install -y python3-pip; }
    python3 -m pip install --target "$venv-tools" uv
    UV_PYTHON_INSTALL_DIR="$venv-python" "$venv-tools/bin/uv" venv --seed --python "@PYTHON@" "$venv"
fi
"$venv/bin/python" -m pip install --requirement "$source_folder/requirements.txt"
chmod a+x "$(dirname "$source_folder")" "$source_folder"
chmod -R a+rX "$source_folder/rlcourse"  # The grader closes its _lessons again, before any submission runs.
