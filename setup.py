"""What pyproject.toml cannot say: the C extension, and two folders of data outside the package."""

import sysconfig

from setuptools import find_packages, setup

SHIPPED = {f"asr_oracle.shipped.{name}": name for name in ("decoders", "recipes")}
# One wheel serves every Python from 3.11 on, except those without the GIL, which lack that ABI.
WHEEL = {} if sysconfig.get_config_var("Py_GIL_DISABLED") else {"py_limited_api": "cp311"}

setup(
    packages=[*find_packages(include=["asr_oracle*"]), *SHIPPED],
    package_dir={"asr_oracle": "asr_oracle", **SHIPPED},
    package_data={"": ["**/*"]},
    exclude_package_data={"": ["*.pyc", "*.so", "*.pyd"]},
    include_package_data=False,
    cffi_modules=["decoders/build_native.py:ffi"],
    options={"bdist_wheel": WHEEL},
)
