# A CASP round. Add each target as its models are released, and run this again: only what is new is computed.
#
#   foldkiln campaign pipelines/casp.yaml -o results/casp
root: ../../shared/data  # the benchmark data; CASP's own tarballs work as `models` too
casp: {author: 0000-0000-0000, round: 13, stage: 2}
refine_best: 1
budget_ns: 3

targets:
  # The nearest deadline goes first, and gets more.
  - {name: T0953s1, models: pools/casp13/T0953s1/models, priority: 1, budget_ns: 6}
  - {name: T0967, models: pools/casp13/T0967/models}
  - {name: T0951, models: pools/casp13/T0951/models, rank: {static: true}, refine_best: 0}
