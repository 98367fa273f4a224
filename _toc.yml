format: jb-book
root: index
parts:
  - caption: Chapters
    chapters:
      - file: book/problem
      - file: book/landscape
      - file: book/recursions
      - file: book/well_specified
      - file: book/misspecified
      - file: book/sgd_comparison
      - file: book/your_data
  - caption: Reference
    chapters:
      - file: book/reference/ledger
      - file: book/reference/notation
      - file: book/reference/rerunning
      - file: book/reference/data
      - file: book/reference/command_line
      - file: book/reference/api
      - file: book/reference/performance
      - file: book/reference/contributing
      - file: book/reference/bibliography
      - file: book/reference/build
