project:
  output-dir: _docs

website:
  title: "robsm"
  site-url: "/"
  description: "Robust score matching for graphical models"
  repo-branch: main
  repo-url: ""

format-links:
  - html
  - format: commonmark
    text: Markdown
