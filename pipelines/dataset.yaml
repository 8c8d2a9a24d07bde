# The runs behind datasets/refinement, apart from those of tuning.yaml and the other dataset files. About 25 ns.
#
#   foldkiln campaign pipelines/dataset.yaml -o results/dataset && make dataset
root: ../../shared/data  # the benchmark data
dataset: true
refine: {steer: false, replicas: 4, duration_ps: 320}

targets:
  # Four long replicas without steering, which benchmarks/refinement.py compares the default with.
  - {name: R1002-D2/tethered, start: refine/R1002-D2/start.pdb.gz, native: refine/R1002-D2/native.pdb.gz}
  - {name: cameo_2017-10-21_26_1/tethered, start: refine/cameo_2017-10-21_26_1/start.pdb.gz, native: refine/cameo_2017-10-21_26_1/native.pdb.gz}
  - {name: cameo_2017-10-21_29_1/tethered, start: refine/cameo_2017-10-21_29_1/start.pdb.gz, native: refine/cameo_2017-10-21_29_1/native.pdb.gz}
  - {name: cameo_2017-10-21_32_1/tethered, start: refine/cameo_2017-10-21_32_1/start.pdb.gz, native: refine/cameo_2017-10-21_32_1/native.pdb.gz,
     refine: {seed: 1}}
  - {name: cameo_2017-10-28_134_1/tethered, start: refine/cameo_2017-10-28_134_1/start.pdb.gz, native: refine/cameo_2017-10-28_134_1/native.pdb.gz}
  - {name: cameo_2017-10-28_62_1/tethered, start: refine/cameo_2017-10-28_62_1/start.pdb.gz, native: refine/cameo_2017-10-28_62_1/native.pdb.gz,
     refine: {seed: 1}}
  - {name: cameo_2017-11-04_76_1/tethered, start: refine/cameo_2017-11-04_76_1/start.pdb.gz, native: refine/cameo_2017-11-04_76_1/native.pdb.gz}
  - {name: cameo_2017-11-11_16_2/tethered, start: pools/cameo/2017-11-11_16_2/models/multicom_4.pdb.gz, native: pools/cameo/2017-11-11_16_2/native.pdb.gz}
  - {name: casp12_T0892D1/tethered, start: refine/casp12_T0892D1/start.pdb.gz, native: refine/casp12_T0892D1/native.pdb.gz}
  - {name: casp12_T0893D1/tethered, start: refine/casp12_T0893D1/start.pdb.gz, native: refine/casp12_T0893D1/native.pdb.gz}
  - {name: casp14_af2_T1073/tethered, start: refine/casp14_af2_T1073/start.pdb.gz, native: refine/casp14_af2_T1073/native.pdb.gz}

  # The default recipe at other lengths, on starts from poor to excellent.
  - {name: cameo_2017-10-21_32_1/long, start: refine/cameo_2017-10-21_32_1/start.pdb.gz, native: refine/cameo_2017-10-21_32_1/native.pdb.gz,
     refine: {replicas: 4, duration_ps: 500}}
  - {name: cameo_2017-10-28_1_1/short, start: refine/cameo_2017-10-28_1_1/start.pdb.gz, native: refine/cameo_2017-10-28_1_1/native.pdb.gz,
     refine: {replicas: 1, duration_ps: 250}}
  - {name: cameo_2017-10-28_62_1/short, start: refine/cameo_2017-10-28_62_1/start.pdb.gz, native: refine/cameo_2017-10-28_62_1/native.pdb.gz,
     refine: {replicas: 1, duration_ps: 500}}
  - {name: cameo_2017-11-04_34_1/short, start: refine/cameo_2017-11-04_34_1/start.pdb.gz, native: refine/cameo_2017-11-04_34_1/native.pdb.gz,
     refine: {replicas: 1, duration_ps: 500}}
  - {name: cameo_2017-11-11_16_2/short, start: pools/cameo/2017-11-11_16_2/models/multicom_2.pdb.gz, native: pools/cameo/2017-11-11_16_2/native.pdb.gz,
     refine: {replicas: 1, duration_ps: 250}}
  - {name: cameo_2017-11-11_24_2/short, start: refine/cameo_2017-11-11_24_2/start.pdb.gz, native: refine/cameo_2017-11-11_24_2/native.pdb.gz,
     refine: {replicas: 1, duration_ps: 160}}
  - {name: cameo_2017-11-11_25_2/short, start: refine/cameo_2017-11-11_25_2/start.pdb.gz, native: refine/cameo_2017-11-11_25_2/native.pdb.gz,
     refine: {replicas: 1, duration_ps: 250}}
  - {name: cameo_2017-11-11_26_2/short, start: refine/cameo_2017-11-11_26_2/start.pdb.gz, native: refine/cameo_2017-11-11_26_2/native.pdb.gz,
     refine: {replicas: 1, duration_ps: 160}}
  - {name: cameo_2017-11-18_4_1/short, start: refine/cameo_2017-11-18_4_1/start.pdb.gz, native: refine/cameo_2017-11-18_4_1/native.pdb.gz,
     refine: {replicas: 1, duration_ps: 160}}
  - {name: cameo_2017-11-18_69_1/short, start: refine/cameo_2017-11-18_69_1/start.pdb.gz, native: refine/cameo_2017-11-18_69_1/native.pdb.gz,
     refine: {replicas: 1, duration_ps: 250}}
  - {name: cameo_2017-11-18_73_1/short, start: refine/cameo_2017-11-18_73_1/start.pdb.gz, native: refine/cameo_2017-11-18_73_1/native.pdb.gz,
     refine: {replicas: 1, duration_ps: 160}}
  - {name: casp12_T0865D1/short, start: refine/casp12_T0865D1/start.pdb.gz, native: refine/casp12_T0865D1/native.pdb.gz,
     refine: {replicas: 1, duration_ps: 500}}
  - {name: casp12_T0872D1/short, start: refine/casp12_T0872D1/start.pdb.gz, native: refine/casp12_T0872D1/native.pdb.gz,
     refine: {replicas: 1, duration_ps: 500}}
  - {name: casp13_T0953s1/short, start: refine/casp13_T0953s1/start.pdb.gz, native: refine/casp13_T0953s1/native.pdb.gz,
     refine: {replicas: 1, duration_ps: 250}}
  - {name: casp14_af2_T1049/short, start: refine/casp14_af2_T1049/start.pdb.gz, native: refine/casp14_af2_T1049/native.pdb.gz,
     refine: {replicas: 1, duration_ps: 160}}
  - {name: casp14_af2_T1064/short, start: refine/casp14_af2_T1064/start.pdb.gz, native: refine/casp14_af2_T1064/native.pdb.gz,
     refine: {replicas: 1, duration_ps: 500}}
  - {name: casp15_af2_T1104/short, start: refine/casp15_af2_T1104/start.pdb.gz, native: refine/casp15_af2_T1104/native.pdb.gz,
     refine: {replicas: 1, duration_ps: 250}}
  - {name: casp15_rf_T1106s1/short, start: refine/casp15_rf_T1106s1/start.pdb.gz, native: refine/casp15_rf_T1106s1/native.pdb.gz,
     refine: {replicas: 1, duration_ps: 160}}
  - {name: decoys_1aaj/short, start: pools/decoys/rosetta_1aaj/models/empty_tag_1_705.pdb.gz, native: pools/decoys/rosetta_1aaj/native.pdb.gz,
     refine: {replicas: 1, duration_ps: 250}}
  - {name: decoys_1ctf/short, start: pools/decoys/4state_1ctf/models/1ctf.c7158_r.pdb.gz, native: pools/decoys/4state_1ctf/native.pdb.gz,
     refine: {replicas: 1, duration_ps: 250}}
  - {name: decoys_1dtx/short, start: pools/decoys/rosetta_1dtx/models/1_S_00000002.pdb.gz, native: pools/decoys/rosetta_1dtx/native.pdb.gz,
     refine: {replicas: 1, duration_ps: 250}}
  - {name: decoys_1pyoB/short, start: pools/decoys/dan_1pyoB/models/1PYO_B_95_relax.pdb.gz, native: pools/decoys/dan_1pyoB/native.pdb.gz,
     refine: {replicas: 1, duration_ps: 250}}

  # DeepTrajectory's five protocols.
  - {name: cameo_2017-10-21_26_1/no_rst, start: refine/cameo_2017-10-21_26_1/start.pdb.gz, native: refine/cameo_2017-10-21_26_1/native.pdb.gz,
     refine: {protocol: no_rst, replicas: 1, duration_ps: 100}}
  - {name: cameo_2017-10-21_29_1/no_rst, start: refine/cameo_2017-10-21_29_1/start.pdb.gz, native: refine/cameo_2017-10-21_29_1/native.pdb.gz,
     refine: {protocol: no_rst, replicas: 1, duration_ps: 100}}
  - {name: casp12_T0892D1/no_rst, start: refine/casp12_T0892D1/start.pdb.gz, native: refine/casp12_T0892D1/native.pdb.gz,
     refine: {protocol: no_rst, replicas: 1, duration_ps: 100}}
  - {name: casp12_T0893D1/cm_excl, start: refine/casp12_T0893D1/start.pdb.gz, native: refine/casp12_T0893D1/native.pdb.gz,
     models: pools/casp12/T0893D1/models, refine: {protocol: cm_excl, replicas: 1, duration_ps: 80}}
  - {name: casp12_T0893D1/cm_min, start: refine/casp12_T0893D1/start.pdb.gz, native: refine/casp12_T0893D1/native.pdb.gz,
     models: pools/casp12/T0893D1/models, refine: {protocol: cm_min, replicas: 1, duration_ps: 80}}
  - {name: casp12_T0893D1/dist_rst, start: refine/casp12_T0893D1/start.pdb.gz, native: refine/casp12_T0893D1/native.pdb.gz,
     models: pools/casp12/T0893D1/models, refine: {protocol: dist_rst, replicas: 1, duration_ps: 80}}
  - {name: casp12_T0893D1/no_rst, start: refine/casp12_T0893D1/start.pdb.gz, native: refine/casp12_T0893D1/native.pdb.gz,
     models: pools/casp12/T0893D1/models, refine: {protocol: no_rst, replicas: 1, duration_ps: 80}}
  - {name: casp12_T0893D1/point_rst, start: refine/casp12_T0893D1/start.pdb.gz, native: refine/casp12_T0893D1/native.pdb.gz,
     models: pools/casp12/T0893D1/models, refine: {protocol: point_rst, replicas: 1, duration_ps: 80}}
  - {name: casp14_af2_T1073/no_rst, start: refine/casp14_af2_T1073/start.pdb.gz, native: refine/casp14_af2_T1073/native.pdb.gz,
     refine: {protocol: no_rst, replicas: 1, duration_ps: 100}}
  - {name: cameo_2017-10-28_62_1/cm_excl, start: refine/cameo_2017-10-28_62_1/start.pdb.gz, native: refine/cameo_2017-10-28_62_1/native.pdb.gz,
     models: pools/cameo/2017-10-28_62_1/models, refine: {protocol: cm_excl, replicas: 1, duration_ps: 180}}
  - {name: casp12_T0892D1/cm_excl, start: refine/casp12_T0892D1/start.pdb.gz, native: refine/casp12_T0892D1/native.pdb.gz,
     models: pools/casp12/T0892D1/models, refine: {protocol: cm_excl, replicas: 1, duration_ps: 180}}
  - {name: cameo_2017-10-28_62_1/cm_min, start: refine/cameo_2017-10-28_62_1/start.pdb.gz, native: refine/cameo_2017-10-28_62_1/native.pdb.gz,
     models: pools/cameo/2017-10-28_62_1/models, refine: {protocol: cm_min, replicas: 1, duration_ps: 180}}
  - {name: casp12_T0892D1/cm_min, start: refine/casp12_T0892D1/start.pdb.gz, native: refine/casp12_T0892D1/native.pdb.gz,
     models: pools/casp12/T0892D1/models, refine: {protocol: cm_min, replicas: 1, duration_ps: 180}}
  - {name: cameo_2017-10-28_62_1/dist_rst, start: refine/cameo_2017-10-28_62_1/start.pdb.gz, native: refine/cameo_2017-10-28_62_1/native.pdb.gz,
     models: pools/cameo/2017-10-28_62_1/models, refine: {protocol: dist_rst, replicas: 1, duration_ps: 180}}
  - {name: casp12_T0892D1/dist_rst, start: refine/casp12_T0892D1/start.pdb.gz, native: refine/casp12_T0892D1/native.pdb.gz,
     models: pools/casp12/T0892D1/models, refine: {protocol: dist_rst, replicas: 1, duration_ps: 180}}
  - {name: cameo_2017-10-28_62_1/point_rst, start: refine/cameo_2017-10-28_62_1/start.pdb.gz, native: refine/cameo_2017-10-28_62_1/native.pdb.gz,
     models: pools/cameo/2017-10-28_62_1/models, refine: {protocol: point_rst, replicas: 1, duration_ps: 180}}
  - {name: casp12_T0892D1/point_rst, start: refine/casp12_T0892D1/start.pdb.gz, native: refine/casp12_T0892D1/native.pdb.gz,
     models: pools/casp12/T0892D1/models, refine: {protocol: point_rst, replicas: 1, duration_ps: 180}}
