# For conda-forge's staged-recipes, give `source` the url and sha256 of a release in place of this path,
# and add the crates' licences to `license_file`, as cargo-bundle-licenses lists them.
package:
  name: ncops
  version: 0.1.0

source:
  path: ../..

build:
  number: 0
  skip: not linux
  script:
    - cargo rustc --profile dist --locked --lib --crate-type cdylib
    - scripts/lay-out target/${CARGO_BUILD_TARGET}/dist/libncops.so "${PREFIX}" -C linker="${CC}"

requirements:
  build:
    - ${{ compiler('rust') }}
    - ${{ compiler('c') }}
    - ${{ compiler('cxx') }}
    - ${{ stdlib('c') }}
    - cmake >=3.26
    - m4
    - make
  ignore_run_exports:
    # CMake asks for a C++ compiler, and nothing is compiled with it.
    by_name:
      - libstdcxx
  run_constraints:
    # The commands have NCO's names, so the two cannot share an environment.
    - nco <0.0a0

tests:
  - script:
      - bash examples/demo.sh demo
      - ncks -m demo/toe.nc
    files:
      source:
        - examples/demo.sh
  - package_contents:
      bin:
        - ncks
        - ncrun
        - nctoe
      files:
        - share/man/man1/ncwa.1

about:
  summary: Fast, drop-in netCDF operators with NCO's command line
  license: MIT OR Apache-2.0
  license_file:
    - LICENSE-APACHE
    - LICENSE-MIT
