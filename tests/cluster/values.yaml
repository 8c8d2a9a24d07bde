# Small enough for two cores.
maxUploadMiB: 8
services:
  campaign: &small
    resources: {requests: {cpu: 10m, memory: 64Mi}}
  simulation: *small
  training: *small
  featurization: *small
  inference: *small
jobs:
  simulation: {gpus: 0, runsAtOnce: 1, runsPerPod: 3, podsAtOnce: 2, <<: *small}
  training: *small
  campaign: *small
minio: {size: 1Gi, <<: *small}
