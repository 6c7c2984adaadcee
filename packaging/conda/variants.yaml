# What conda-forge's own pinning would give, for a build outside it.
c_stdlib: [sysroot]
c_stdlib_version: ["2.28"]
c_compiler_version: ["14"]
cxx_compiler_version: ["14"]
rust_compiler_version: ["1.95"]
