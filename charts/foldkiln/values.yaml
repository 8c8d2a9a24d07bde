image:
  # Where `make push` put the images. Required.
  registry: ""
  # The chart's appVersion if empty.
  tag: ""
  pullPolicy: IfNotPresent
  # The names of Secrets for the registry.
  pullSecrets: []

# The effort of a request that gives no effort, length or paper preset. If null: 10 with GPUs, and 1 without.
effort: null
maxUploadMiB: 65536

# The five Deployments. Each autoscales on CPU if its max is above its min. `threads` is the cores that one call uses.
services:
  # The front door: campaigns, files and operations. It passes the other services' calls on.
  campaign:
    replicas: {min: 1, max: 3}
    resources: {requests: {cpu: 500m, memory: 512Mi}, limits: {memory: 2Gi}}
  simulation:
    replicas: {min: 1, max: 1}
    resources: {requests: {cpu: 100m, memory: 256Mi}, limits: {memory: 1Gi}}
  training:
    replicas: {min: 1, max: 1}
    resources: {requests: {cpu: 100m, memory: 256Mi}, limits: {memory: 1Gi}}
  featurization:
    replicas: {min: 1, max: 8}
    threads: 2
    resources: {requests: {cpu: "2", memory: 1Gi}, limits: {memory: 4Gi}}
  inference:
    replicas: {min: 1, max: 4}
    resources: {requests: {cpu: 250m, memory: 512Mi}, limits: {memory: 2Gi}}

# Where every pod runs, unless a kind of Job has its own.
nodeSelector: {}
tolerations: []

# The Jobs that do the long work.
jobs:
  # The Kueue queue of the simulation and training Jobs. Campaign Jobs stay out, or they could starve their own runs.
  queue: ""
  gpuResource: nvidia.com/gpu
  # Such as `nvidia`, where that is not the nodes' default runtime.
  gpuRuntimeClass: ""
  simulation:
    # For each pod. With 0, the CPU image is used.
    gpus: 1
    # Each run takes a core and about 500 MiB, so keep the resources in step.
    runsAtOnce: 8
    runsPerPod: 16
    # For each operation.
    podsAtOnce: 8
    resources: {requests: {cpu: "8", memory: 6Gi}, limits: {memory: 16Gi}}
    nodeSelector: {}
    tolerations: []
  training:
    gpus: 0
    resources: {requests: {cpu: "2", memory: 4Gi}, limits: {memory: 16Gi}}
    nodeSelector: {}
    tolerations: []
  campaign:
    targetsAtOnce: 16
    resources: {requests: {cpu: 500m, memory: 1Gi}, limits: {memory: 8Gi}}
    nodeSelector: {}
    tolerations: []

ray:
  # An outside cluster that runs the training image, such as ray://head.ray.svc:10001. If empty, Ray runs in the pod.
  address: ""
  # A Secret whose `token` is that cluster's.
  tokenSecret: ""

# How clients outside the cluster reach the front door. TLS ends in the pods, so a proxy must pass it through.
access:
  type: ClusterIP
  port: 7457
  nodePort: null
  annotations: {}
  sourceRanges: []
  # More names and addresses for the generated certificate.
  hosts: []
  addresses: []

# Secrets of your own. Any that is left empty is generated, and kept across upgrades and uninstalls.
existingSecrets:
  # With `token`.
  token: ""
  # With `tls.crt`, `tls.key` and `ca.crt`, valid for *.NAMESPACE.svc and for the names that clients use.
  tls: ""
  # With `accessKey` and `secretKey`.
  store: ""

store:
  bucket: foldkiln
  prefix: ""
  # The rest is for an outside S3, with minio.enabled false. An empty endpoint means AWS.
  endpoint: ""
  region: us-east-1
  # Take credentials from the pods' cloud identity, which these annotations on their ServiceAccounts name.
  iam: false
  serviceAccountAnnotations: {}

minio:
  enabled: true
  # Its volume survives an uninstall.
  size: 100Gi
  storageClass: ""
  resources: {requests: {cpu: 250m, memory: 512Mi}, limits: {memory: 4Gi}}

networkPolicy:
  enabled: true
  # NetworkPolicy peers that may reach the front door. If empty, anyone may, with the token.
  clients: []
  # Those that may read the metrics, and those that may reach MinIO, such as an outside Ray cluster.
  metrics:
    - namespaceSelector: {}
  store: []
