- id: loopsight
  name: loopsight
  description: Check the project's OpenCL and SYCL kernels for the Arria 10.
  # A header changes the kernels that include it, so the whole project is checked.
  entry: loopsight check --format concise --min-severity warning
  language: python
  pass_filenames: false
  files: '(?i)(\.(cl|ocl|cpp|cc|cxx|c\+\+|sycl|h|hh|hpp|hxx|clh|inc|inl|rsp|xml)|loopsight\.toml|compile_flags\.txt|compile_commands\.json)$'
