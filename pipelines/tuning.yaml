# Tune the default recipe on small cases: half-fraction designs over temperature, tether, force field and electrostatics, then
# CHARMM27 and flat-bottomed tethers alone. benchmarks/tuning.py reads the results, beside the default's own runs.
#
#   foldkiln campaign pipelines/tuning.yaml -o results/dataset
root: ../../shared/data  # the benchmark data
dataset: true
refine: {replicas: 1, duration_ps: 250}

targets:
  - {name: cameo_2017-10-21_26_1/360K-k100-amber14sb-rf, start: refine/cameo_2017-10-21_26_1/start.pdb.gz, native: refine/cameo_2017-10-21_26_1/native.pdb.gz,
     refine: {seed: 1}}
  - {name: cameo_2017-10-21_26_1/420K-k25-amber14sb-rf, start: refine/cameo_2017-10-21_26_1/start.pdb.gz, native: refine/cameo_2017-10-21_26_1/native.pdb.gz,
     refine: {seed: 13, temperature_k: 420, restraint_kj_mol_nm2: 25}}
  - {name: cameo_2017-10-21_26_1/360K-k100-amber19sb-pme, start: refine/cameo_2017-10-21_26_1/start.pdb.gz, native: refine/cameo_2017-10-21_26_1/native.pdb.gz,
     refine: {seed: 4, force_field: amber19sb, water: opc3, electrostatics: pme}}
  - {name: cameo_2017-10-21_26_1/420K-k25-amber19sb-pme, start: refine/cameo_2017-10-21_26_1/start.pdb.gz, native: refine/cameo_2017-10-21_26_1/native.pdb.gz,
     refine: {seed: 16, temperature_k: 420, restraint_kj_mol_nm2: 25, force_field: amber19sb, water: opc3, electrostatics: pme}}
  - {name: cameo_2017-11-04_76_1/420K-k100-amber19sb-rf, start: refine/cameo_2017-11-04_76_1/start.pdb.gz, native: refine/cameo_2017-11-04_76_1/native.pdb.gz,
     refine: {seed: 11, temperature_k: 420, force_field: amber19sb, water: opc3}}
  - {name: cameo_2017-11-04_76_1/360K-k25-amber14sb-pme, start: refine/cameo_2017-11-04_76_1/start.pdb.gz, native: refine/cameo_2017-11-04_76_1/native.pdb.gz,
     refine: {seed: 6, restraint_kj_mol_nm2: 25, electrostatics: pme}}
  - {name: cameo_2017-11-04_76_1/420K-k100-amber14sb-pme, start: refine/cameo_2017-11-04_76_1/start.pdb.gz, native: refine/cameo_2017-11-04_76_1/native.pdb.gz,
     refine: {seed: 10, temperature_k: 420, electrostatics: pme}}
  - {name: cameo_2017-11-04_76_1/360K-k25-amber19sb-rf, start: refine/cameo_2017-11-04_76_1/start.pdb.gz, native: refine/cameo_2017-11-04_76_1/native.pdb.gz,
     refine: {seed: 7, restraint_kj_mol_nm2: 25, force_field: amber19sb, water: opc3}}
  - {name: cameo_2017-10-21_29_1/420K-k25-amber14sb-rf, start: refine/cameo_2017-10-21_29_1/start.pdb.gz, native: refine/cameo_2017-10-21_29_1/native.pdb.gz,
     refine: {seed: 13, temperature_k: 420, restraint_kj_mol_nm2: 25}}
  - {name: cameo_2017-10-21_29_1/420K-k100-amber19sb-rf, start: refine/cameo_2017-10-21_29_1/start.pdb.gz, native: refine/cameo_2017-10-21_29_1/native.pdb.gz,
     refine: {seed: 11, temperature_k: 420, force_field: amber19sb, water: opc3}}
  - {name: cameo_2017-10-21_29_1/360K-k25-amber19sb-rf, start: refine/cameo_2017-10-21_29_1/start.pdb.gz, native: refine/cameo_2017-10-21_29_1/native.pdb.gz,
     refine: {seed: 7, restraint_kj_mol_nm2: 25, force_field: amber19sb, water: opc3}}
  - {name: cameo_2017-10-21_32_1/420K-k25-amber14sb-rf, start: refine/cameo_2017-10-21_32_1/start.pdb.gz, native: refine/cameo_2017-10-21_32_1/native.pdb.gz,
     refine: {seed: 13, temperature_k: 420, restraint_kj_mol_nm2: 25}}
  - {name: cameo_2017-10-21_32_1/420K-k100-amber19sb-rf, start: refine/cameo_2017-10-21_32_1/start.pdb.gz, native: refine/cameo_2017-10-21_32_1/native.pdb.gz,
     refine: {seed: 11, temperature_k: 420, force_field: amber19sb, water: opc3}}
  - {name: cameo_2017-10-21_32_1/360K-k25-amber19sb-rf, start: refine/cameo_2017-10-21_32_1/start.pdb.gz, native: refine/cameo_2017-10-21_32_1/native.pdb.gz,
     refine: {seed: 7, restraint_kj_mol_nm2: 25, force_field: amber19sb, water: opc3}}
  - {name: R1002-D2/420K-k25-amber14sb-rf, start: refine/R1002-D2/start.pdb.gz, native: refine/R1002-D2/native.pdb.gz,
     refine: {seed: 13, temperature_k: 420, restraint_kj_mol_nm2: 25}}
  - {name: R1002-D2/420K-k100-amber19sb-rf, start: refine/R1002-D2/start.pdb.gz, native: refine/R1002-D2/native.pdb.gz,
     refine: {seed: 11, temperature_k: 420, force_field: amber19sb, water: opc3}}
  - {name: R1002-D2/360K-k25-amber19sb-rf, start: refine/R1002-D2/start.pdb.gz, native: refine/R1002-D2/native.pdb.gz,
     refine: {seed: 7, restraint_kj_mol_nm2: 25, force_field: amber19sb, water: opc3}}
  - {name: casp14_af2_T1073/420K-k25-amber14sb-rf, start: refine/casp14_af2_T1073/start.pdb.gz, native: refine/casp14_af2_T1073/native.pdb.gz,
     refine: {seed: 13, temperature_k: 420, restraint_kj_mol_nm2: 25}}
  - {name: casp14_af2_T1073/420K-k100-amber19sb-rf, start: refine/casp14_af2_T1073/start.pdb.gz, native: refine/casp14_af2_T1073/native.pdb.gz,
     refine: {seed: 11, temperature_k: 420, force_field: amber19sb, water: opc3}}
  - {name: casp14_af2_T1073/360K-k25-amber19sb-rf, start: refine/casp14_af2_T1073/start.pdb.gz, native: refine/casp14_af2_T1073/native.pdb.gz,
     refine: {seed: 7, restraint_kj_mol_nm2: 25, force_field: amber19sb, water: opc3}}
  - {name: casp12_T0892D1/420K-k25-amber14sb-rf, start: refine/casp12_T0892D1/start.pdb.gz, native: refine/casp12_T0892D1/native.pdb.gz,
     refine: {seed: 13, temperature_k: 420, restraint_kj_mol_nm2: 25}}
  - {name: casp12_T0892D1/420K-k100-amber19sb-rf, start: refine/casp12_T0892D1/start.pdb.gz, native: refine/casp12_T0892D1/native.pdb.gz,
     refine: {seed: 11, temperature_k: 420, force_field: amber19sb, water: opc3}}
  - {name: casp12_T0892D1/360K-k25-amber19sb-rf, start: refine/casp12_T0892D1/start.pdb.gz, native: refine/casp12_T0892D1/native.pdb.gz,
     refine: {seed: 7, restraint_kj_mol_nm2: 25, force_field: amber19sb, water: opc3}}
  - {name: R1002-D2/360K-flat-amber14sb-rf, start: refine/R1002-D2/start.pdb.gz, native: refine/R1002-D2/native.pdb.gz,
     refine: {seed: 22, restraint_kj_mol_nm2: 400, restraint_flat_nm: 0.1}}
  - {name: R1002-D2/360K-k100-charmm27-rf, start: refine/R1002-D2/start.pdb.gz, native: refine/R1002-D2/native.pdb.gz,
     refine: {seed: 21, force_field: charmm27}}
  - {name: cameo_2017-10-21_26_1/360K-flat-amber14sb-rf, start: refine/cameo_2017-10-21_26_1/start.pdb.gz, native: refine/cameo_2017-10-21_26_1/native.pdb.gz,
     refine: {seed: 22, restraint_kj_mol_nm2: 400, restraint_flat_nm: 0.1}}
  - {name: cameo_2017-10-21_26_1/360K-k100-charmm27-rf, start: refine/cameo_2017-10-21_26_1/start.pdb.gz, native: refine/cameo_2017-10-21_26_1/native.pdb.gz,
     refine: {seed: 21, force_field: charmm27}}
  - {name: cameo_2017-10-21_29_1/360K-flat-amber14sb-rf, start: refine/cameo_2017-10-21_29_1/start.pdb.gz, native: refine/cameo_2017-10-21_29_1/native.pdb.gz,
     refine: {seed: 22, restraint_kj_mol_nm2: 400, restraint_flat_nm: 0.1}}
  - {name: cameo_2017-10-21_29_1/360K-k100-charmm27-rf, start: refine/cameo_2017-10-21_29_1/start.pdb.gz, native: refine/cameo_2017-10-21_29_1/native.pdb.gz,
     refine: {seed: 21, force_field: charmm27}}
  - {name: cameo_2017-10-21_32_1/360K-flat-amber14sb-rf, start: refine/cameo_2017-10-21_32_1/start.pdb.gz, native: refine/cameo_2017-10-21_32_1/native.pdb.gz,
     refine: {seed: 22, restraint_kj_mol_nm2: 400, restraint_flat_nm: 0.1}}
  - {name: cameo_2017-10-21_32_1/360K-k100-charmm27-rf, start: refine/cameo_2017-10-21_32_1/start.pdb.gz, native: refine/cameo_2017-10-21_32_1/native.pdb.gz,
     refine: {seed: 21, force_field: charmm27}}
  - {name: cameo_2017-11-04_76_1/360K-flat-amber14sb-rf, start: refine/cameo_2017-11-04_76_1/start.pdb.gz, native: refine/cameo_2017-11-04_76_1/native.pdb.gz,
     refine: {seed: 22, restraint_kj_mol_nm2: 400, restraint_flat_nm: 0.1}}
  - {name: cameo_2017-11-04_76_1/360K-k100-charmm27-rf, start: refine/cameo_2017-11-04_76_1/start.pdb.gz, native: refine/cameo_2017-11-04_76_1/native.pdb.gz,
     refine: {seed: 21, force_field: charmm27}}
  - {name: casp12_T0892D1/360K-flat-amber14sb-rf, start: refine/casp12_T0892D1/start.pdb.gz, native: refine/casp12_T0892D1/native.pdb.gz,
     refine: {seed: 22, restraint_kj_mol_nm2: 400, restraint_flat_nm: 0.1}}
  - {name: casp12_T0892D1/360K-k100-charmm27-rf, start: refine/casp12_T0892D1/start.pdb.gz, native: refine/casp12_T0892D1/native.pdb.gz,
     refine: {seed: 21, force_field: charmm27}}
  - {name: casp14_af2_T1073/360K-flat-amber14sb-rf, start: refine/casp14_af2_T1073/start.pdb.gz, native: refine/casp14_af2_T1073/native.pdb.gz,
     refine: {seed: 22, restraint_kj_mol_nm2: 400, restraint_flat_nm: 0.1}}
  - {name: casp14_af2_T1073/360K-k100-charmm27-rf, start: refine/casp14_af2_T1073/start.pdb.gz, native: refine/casp14_af2_T1073/native.pdb.gz,
     refine: {seed: 21, force_field: charmm27}}
