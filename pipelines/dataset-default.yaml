# The default refinement, on the starts that benchmarks/refinement.py measures. About 20 ns.
#
#   python benchmarks/default_runs.py ../shared/data && make dataset
root: ../../shared/data  # the benchmark data
dataset: true
refine: {seed: 2}

targets:
  - {name: R1002-D2/steered, start: refine/R1002-D2/start.pdb.gz, native: refine/R1002-D2/native.pdb.gz}
  - {name: cameo_2017-10-21_20_1/steered, start: refine/cameo_2017-10-21_20_1/start.pdb.gz, native: refine/cameo_2017-10-21_20_1/native.pdb.gz}
  - {name: cameo_2017-10-21_26_1/steered, start: refine/cameo_2017-10-21_26_1/start.pdb.gz, native: refine/cameo_2017-10-21_26_1/native.pdb.gz}
  - {name: cameo_2017-10-21_29_1/steered, start: refine/cameo_2017-10-21_29_1/start.pdb.gz, native: refine/cameo_2017-10-21_29_1/native.pdb.gz}
  - {name: cameo_2017-10-21_31_1/steered, start: refine/cameo_2017-10-21_31_1/start.pdb.gz, native: refine/cameo_2017-10-21_31_1/native.pdb.gz}
  - {name: cameo_2017-10-21_32_1/steered, start: refine/cameo_2017-10-21_32_1/start.pdb.gz, native: refine/cameo_2017-10-21_32_1/native.pdb.gz}
  - {name: cameo_2017-10-28_134_1/steered, start: refine/cameo_2017-10-28_134_1/start.pdb.gz, native: refine/cameo_2017-10-28_134_1/native.pdb.gz}
  - {name: cameo_2017-10-28_62_1/steered, start: refine/cameo_2017-10-28_62_1/start.pdb.gz, native: refine/cameo_2017-10-28_62_1/native.pdb.gz}
  - {name: cameo_2017-11-04_34_1/steered, start: refine/cameo_2017-11-04_34_1/start.pdb.gz, native: refine/cameo_2017-11-04_34_1/native.pdb.gz}
  - {name: cameo_2017-11-04_76_1/steered, start: refine/cameo_2017-11-04_76_1/start.pdb.gz, native: refine/cameo_2017-11-04_76_1/native.pdb.gz}
  - {name: cameo_2017-11-11_16_2/steered, start: pools/cameo/2017-11-11_16_2/models/multicom_4.pdb.gz, native: pools/cameo/2017-11-11_16_2/native.pdb.gz}
  - {name: cameo_2017-11-11_25_2/steered, start: refine/cameo_2017-11-11_25_2/start.pdb.gz, native: refine/cameo_2017-11-11_25_2/native.pdb.gz}
  - {name: cameo_2017-11-11_27_2/steered, start: refine/cameo_2017-11-11_27_2/start.pdb.gz, native: refine/cameo_2017-11-11_27_2/native.pdb.gz}
  - {name: casp12_T0865D1/steered, start: refine/casp12_T0865D1/start.pdb.gz, native: refine/casp12_T0865D1/native.pdb.gz}
  - {name: casp12_T0872D1/steered, start: refine/casp12_T0872D1/start.pdb.gz, native: refine/casp12_T0872D1/native.pdb.gz}
  - {name: casp12_T0892D1/steered, start: refine/casp12_T0892D1/start.pdb.gz, native: refine/casp12_T0892D1/native.pdb.gz}
  - {name: casp12_T0893D1/steered, start: refine/casp12_T0893D1/start.pdb.gz, native: refine/casp12_T0893D1/native.pdb.gz}
  - {name: casp13_T0967/steered, start: refine/casp13_T0967/start.pdb.gz, native: refine/casp13_T0967/native.pdb.gz}
  - {name: casp14_af2_T1073/steered, start: refine/casp14_af2_T1073/start.pdb.gz, native: refine/casp14_af2_T1073/native.pdb.gz}
  - {name: casp15_af2_T1104/steered, start: refine/casp15_af2_T1104/start.pdb.gz, native: refine/casp15_af2_T1104/native.pdb.gz}
