"""What `import gairl` gives."""

import subprocess
import sys

import gairl
from engine import api


def test_the_package_is_the_python_api():
    assert gairl.__all__ == api.__all__
    assert all(getattr(gairl, name) is getattr(api, name) for name in api.__all__)


def test_importing_it_loads_no_torch():
    program = "import sys, gairl; sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", program], check=True)
