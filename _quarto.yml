# The documentation site. nbs/_quarto.yml includes this file. Build it with `nbdev-docs`.
website:
  llms-txt: true  # without it, nbdev renders in temporary copies that cannot see this file
  search: true
  page-navigation: true
  sidebar:
    style: docked
    collapse-level: 1
    contents:
      - {text: Home, href: index.ipynb}
      - section: Guides
        contents:
          - guides/first_analysis.ipynb
          - guides/choosing_a_model.ipynb
          - practice/cli.ipynb
          - practice/plots.ipynb
          - practice/stability.ipynb
          - guides/coming_from.ipynb
          - guides/accuracy.ipynb
          - guides/speed.ipynb
          - guides/limits.ipynb
          - guides/api.ipynb
      - section: The theory
        contents:
          - 01_models.ipynb
          - 02_medians.ipynb
          - 03_other_medians.ipynb
          - 04_breakdown.ipynb
          - 05_bias.ipynb
          - 06_concentration.ipynb
          - 07_loss.ipynb
          - 08_solver.ipynb
          - 09_estimator.ipynb
          - 10_guarantee.ipynb
          - 11_tuning.ipynb
      - section: Models and experiments
        contents:
          - 12_sampling.ipynb
          - 13_custom.ipynb
          - 14_families.ipynb
          - 15_simulation.ipynb
          - 16_evaluation.ipynb
          - 17_experiments.ipynb
          - 18_thesis_map.ipynb
      - section: The default fit
        contents:
          - practice/fit.ipynb
          - practice/screening.ipynb
          - practice/repair.ipynb
          - practice/groups.ipynb
          - practice/problem.ipynb
          - practice/selection.ipynb
          - practice/significance.ipynb
          - practice/refit.ipynb
          - practice/scoring.ipynb
      - section: Tables and files
        contents:
          - practice/inputs.ipynb
          - practice/tables.ipynb
          - practice/outputs.ipynb
          - practice/datasets.ipynb
      - section: Internals
        contents:
          - internals/weiszfeld.ipynb
          - internals/tukey.ipynb
          - internals/terms.ipynb
          - internals/gmom.ipynb
          - internals/forms.ipynb
          - internals/working_set.ipynb
          - internals/descent.ipynb
          - internals/homotopy.ipynb
          - internals/peers.ipynb
          - practice/layout.ipynb
          - internals/style.ipynb
          - internals/parallel.ipynb
          - internals/checks.ipynb
          - internals/jit.ipynb
          - internals/apidoc.ipynb

filters: [readme.lua]

format:
  html:
    theme: [default, site.scss]
    toc: true
    toc-depth: 2
    html-math-method: katex  # MathML loses hats in Chromium
    grid: {body-width: 900px}
