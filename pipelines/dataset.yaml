# Training data: the default protocol on small cases from poor to excellent, and DeepTrajectory's five protocols on
# those that have a pool. About 48 ns in all. The `tethered` targets also measure the default refinement.
# datasets/refinement holds only some of these so far, and shorter; `make dataset` replaces them.
#
#   foldkiln campaign pipelines/dataset.yaml -o results/dataset
root: ../../shared/data  # the benchmark data
dataset: true

targets:
  - {name: cameo_2017-10-21_26_1/tethered, start: refine/cameo_2017-10-21_26_1/start.pdb.gz, native: refine/cameo_2017-10-21_26_1/native.pdb.gz}
  - {name: cameo_2017-10-21_29_1/tethered, start: refine/cameo_2017-10-21_29_1/start.pdb.gz, native: refine/cameo_2017-10-21_29_1/native.pdb.gz}
  - {name: cameo_2017-10-21_31_1/tethered, start: refine/cameo_2017-10-21_31_1/start.pdb.gz, native: refine/cameo_2017-10-21_31_1/native.pdb.gz}
  - {name: cameo_2017-10-21_32_1/tethered, start: refine/cameo_2017-10-21_32_1/start.pdb.gz, native: refine/cameo_2017-10-21_32_1/native.pdb.gz}
  - {name: cameo_2017-10-28_62_1/tethered, start: refine/cameo_2017-10-28_62_1/start.pdb.gz, native: refine/cameo_2017-10-28_62_1/native.pdb.gz}
  - {name: cameo_2017-10-28_134_1/tethered, start: refine/cameo_2017-10-28_134_1/start.pdb.gz, native: refine/cameo_2017-10-28_134_1/native.pdb.gz}
  - {name: cameo_2017-11-04_34_1/tethered, start: refine/cameo_2017-11-04_34_1/start.pdb.gz, native: refine/cameo_2017-11-04_34_1/native.pdb.gz}
  - {name: cameo_2017-11-04_76_1/tethered, start: refine/cameo_2017-11-04_76_1/start.pdb.gz, native: refine/cameo_2017-11-04_76_1/native.pdb.gz}
  - {name: R1002-D2/tethered, start: refine/R1002-D2/start.pdb.gz, native: refine/R1002-D2/native.pdb.gz}
  - {name: casp12_T0865D1/tethered, start: refine/casp12_T0865D1/start.pdb.gz, native: refine/casp12_T0865D1/native.pdb.gz}
  - {name: casp12_T0872D1/tethered, start: refine/casp12_T0872D1/start.pdb.gz, native: refine/casp12_T0872D1/native.pdb.gz}
  - {name: casp12_T0892D1/tethered, start: refine/casp12_T0892D1/start.pdb.gz, native: refine/casp12_T0892D1/native.pdb.gz}
  - {name: casp12_T0893D1/tethered, start: refine/casp12_T0893D1/start.pdb.gz, native: refine/casp12_T0893D1/native.pdb.gz}
  - {name: casp14_af2_T1073/tethered, start: refine/casp14_af2_T1073/start.pdb.gz, native: refine/casp14_af2_T1073/native.pdb.gz}
  - {name: casp14_af2_T1064/tethered, start: refine/casp14_af2_T1064/start.pdb.gz, native: refine/casp14_af2_T1064/native.pdb.gz}
  - {name: casp15_esm_T1104/tethered, start: refine/casp15_esm_T1104/start.pdb.gz, native: refine/casp15_esm_T1104/native.pdb.gz}
  - {name: casp15_rf_T1104/tethered, start: refine/casp15_rf_T1104/start.pdb.gz, native: refine/casp15_rf_T1104/native.pdb.gz}
  - {name: cameo_2017-11-18_73_1/tethered, start: refine/cameo_2017-11-18_73_1/start.pdb.gz, native: refine/cameo_2017-11-18_73_1/native.pdb.gz}
  - {name: casp12_T0921D1/tethered, start: refine/casp12_T0921D1/start.pdb.gz, native: refine/casp12_T0921D1/native.pdb.gz}
  - {name: casp12_T0860D1/tethered, start: refine/casp12_T0860D1/start.pdb.gz, native: refine/casp12_T0860D1/native.pdb.gz}
  - {name: casp14_af2_T1080/tethered, start: refine/casp14_af2_T1080/start.pdb.gz, native: refine/casp14_af2_T1080/native.pdb.gz}
  - {name: casp15_rf_T1106s1/tethered, start: refine/casp15_rf_T1106s1/start.pdb.gz, native: refine/casp15_rf_T1106s1/native.pdb.gz}
  - {name: cameo_2017-10-21_20_1/tethered, start: refine/cameo_2017-10-21_20_1/start.pdb.gz, native: refine/cameo_2017-10-21_20_1/native.pdb.gz}
  - {name: casp13_T0967/tethered, start: refine/casp13_T0967/start.pdb.gz, native: refine/casp13_T0967/native.pdb.gz}
  - {name: casp15_af2_T1104/tethered, start: refine/casp15_af2_T1104/start.pdb.gz, native: refine/casp15_af2_T1104/native.pdb.gz}
  - {name: cameo_2017-11-18_69_1/tethered, start: refine/cameo_2017-11-18_69_1/start.pdb.gz, native: refine/cameo_2017-11-18_69_1/native.pdb.gz}
  - {name: cameo_2017-11-11_24_2/tethered, start: refine/cameo_2017-11-11_24_2/start.pdb.gz, native: refine/cameo_2017-11-11_24_2/native.pdb.gz}
  - {name: casp14_af2_T1049/tethered, start: refine/casp14_af2_T1049/start.pdb.gz, native: refine/casp14_af2_T1049/native.pdb.gz}
  - {name: casp14_af2_T1046s2/tethered, start: refine/casp14_af2_T1046s2/start.pdb.gz, native: refine/casp14_af2_T1046s2/native.pdb.gz}
  - {name: cameo_2017-10-21_34_1/tethered, start: refine/cameo_2017-10-21_34_1/start.pdb.gz, native: refine/cameo_2017-10-21_34_1/native.pdb.gz}
  - {name: cameo_2017-11-18_4_1/tethered, start: refine/cameo_2017-11-18_4_1/start.pdb.gz, native: refine/cameo_2017-11-18_4_1/native.pdb.gz}
  - {name: cameo_2017-10-21_36_1/tethered, start: refine/cameo_2017-10-21_36_1/start.pdb.gz, native: refine/cameo_2017-10-21_36_1/native.pdb.gz}
  - {name: cameo_2017-10-28_1_1/tethered, start: refine/cameo_2017-10-28_1_1/start.pdb.gz, native: refine/cameo_2017-10-28_1_1/native.pdb.gz}
  - {name: casp13_T0953s1/tethered, start: refine/casp13_T0953s1/start.pdb.gz, native: refine/casp13_T0953s1/native.pdb.gz}
  - name: casp13_T0953s1/no_rst
    start: refine/casp13_T0953s1/start.pdb.gz
    native: refine/casp13_T0953s1/native.pdb.gz
    models: pools/casp13/T0953s1/models
    refine: {protocol: no_rst, replicas: 1, duration_ps: 200}
  - name: casp13_T0953s1/point_rst
    start: refine/casp13_T0953s1/start.pdb.gz
    native: refine/casp13_T0953s1/native.pdb.gz
    models: pools/casp13/T0953s1/models
    refine: {protocol: point_rst, replicas: 1, duration_ps: 200}
  - name: casp13_T0953s1/dist_rst
    start: refine/casp13_T0953s1/start.pdb.gz
    native: refine/casp13_T0953s1/native.pdb.gz
    models: pools/casp13/T0953s1/models
    refine: {protocol: dist_rst, replicas: 1, duration_ps: 200}
  - name: casp13_T0953s1/cm_excl
    start: refine/casp13_T0953s1/start.pdb.gz
    native: refine/casp13_T0953s1/native.pdb.gz
    models: pools/casp13/T0953s1/models
    refine: {protocol: cm_excl, replicas: 1, duration_ps: 200}
  - name: casp13_T0953s1/cm_min
    start: refine/casp13_T0953s1/start.pdb.gz
    native: refine/casp13_T0953s1/native.pdb.gz
    models: pools/casp13/T0953s1/models
    refine: {protocol: cm_min, replicas: 1, duration_ps: 200}
  - name: casp13_T0967/no_rst
    start: refine/casp13_T0967/start.pdb.gz
    native: refine/casp13_T0967/native.pdb.gz
    models: pools/casp13/T0967/models
    refine: {protocol: no_rst, replicas: 1, duration_ps: 200}
  - name: casp13_T0967/point_rst
    start: refine/casp13_T0967/start.pdb.gz
    native: refine/casp13_T0967/native.pdb.gz
    models: pools/casp13/T0967/models
    refine: {protocol: point_rst, replicas: 1, duration_ps: 200}
  - name: casp13_T0967/dist_rst
    start: refine/casp13_T0967/start.pdb.gz
    native: refine/casp13_T0967/native.pdb.gz
    models: pools/casp13/T0967/models
    refine: {protocol: dist_rst, replicas: 1, duration_ps: 200}
  - name: casp13_T0967/cm_excl
    start: refine/casp13_T0967/start.pdb.gz
    native: refine/casp13_T0967/native.pdb.gz
    models: pools/casp13/T0967/models
    refine: {protocol: cm_excl, replicas: 1, duration_ps: 200}
  - name: casp13_T0967/cm_min
    start: refine/casp13_T0967/start.pdb.gz
    native: refine/casp13_T0967/native.pdb.gz
    models: pools/casp13/T0967/models
    refine: {protocol: cm_min, replicas: 1, duration_ps: 200}
  - name: cameo_2017-10-28_134_1/no_rst
    start: refine/cameo_2017-10-28_134_1/start.pdb.gz
    native: refine/cameo_2017-10-28_134_1/native.pdb.gz
    models: pools/cameo/2017-10-28_134_1/models
    refine: {protocol: no_rst, replicas: 1, duration_ps: 200}
  - name: cameo_2017-10-28_134_1/point_rst
    start: refine/cameo_2017-10-28_134_1/start.pdb.gz
    native: refine/cameo_2017-10-28_134_1/native.pdb.gz
    models: pools/cameo/2017-10-28_134_1/models
    refine: {protocol: point_rst, replicas: 1, duration_ps: 200}
  - name: cameo_2017-10-28_134_1/dist_rst
    start: refine/cameo_2017-10-28_134_1/start.pdb.gz
    native: refine/cameo_2017-10-28_134_1/native.pdb.gz
    models: pools/cameo/2017-10-28_134_1/models
    refine: {protocol: dist_rst, replicas: 1, duration_ps: 200}
  - name: cameo_2017-10-28_134_1/cm_excl
    start: refine/cameo_2017-10-28_134_1/start.pdb.gz
    native: refine/cameo_2017-10-28_134_1/native.pdb.gz
    models: pools/cameo/2017-10-28_134_1/models
    refine: {protocol: cm_excl, replicas: 1, duration_ps: 200}
  - name: cameo_2017-10-28_134_1/cm_min
    start: refine/cameo_2017-10-28_134_1/start.pdb.gz
    native: refine/cameo_2017-10-28_134_1/native.pdb.gz
    models: pools/cameo/2017-10-28_134_1/models
    refine: {protocol: cm_min, replicas: 1, duration_ps: 200}
  - name: casp12_T0893D1/no_rst
    start: refine/casp12_T0893D1/start.pdb.gz
    native: refine/casp12_T0893D1/native.pdb.gz
    models: pools/casp12/T0893D1/models
    refine: {protocol: no_rst, replicas: 1, duration_ps: 200}
  - name: casp12_T0893D1/point_rst
    start: refine/casp12_T0893D1/start.pdb.gz
    native: refine/casp12_T0893D1/native.pdb.gz
    models: pools/casp12/T0893D1/models
    refine: {protocol: point_rst, replicas: 1, duration_ps: 200}
  - name: casp12_T0893D1/dist_rst
    start: refine/casp12_T0893D1/start.pdb.gz
    native: refine/casp12_T0893D1/native.pdb.gz
    models: pools/casp12/T0893D1/models
    refine: {protocol: dist_rst, replicas: 1, duration_ps: 200}
  - name: casp12_T0893D1/cm_excl
    start: refine/casp12_T0893D1/start.pdb.gz
    native: refine/casp12_T0893D1/native.pdb.gz
    models: pools/casp12/T0893D1/models
    refine: {protocol: cm_excl, replicas: 1, duration_ps: 200}
  - name: casp12_T0893D1/cm_min
    start: refine/casp12_T0893D1/start.pdb.gz
    native: refine/casp12_T0893D1/native.pdb.gz
    models: pools/casp12/T0893D1/models
    refine: {protocol: cm_min, replicas: 1, duration_ps: 200}
