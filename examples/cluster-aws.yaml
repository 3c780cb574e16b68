# A head on demand and up to four GPU spot workers on AWS.
#
# NOT RUN: this file is checked against Ray's schema, and has never started a cluster.
# It needs boto3, your AWS credentials and an image id. Run `ray up` in the checkout's root.
cluster_name: sed-study-aws
max_workers: 4

provider:
  type: aws
  region: us-east-1

auth:
  ssh_user: ubuntu
auth_mode: token

head_node_type: head
available_node_types:
  head:
    # The head keeps the ledger, so it is no spot instance. Runs go to the GPUs.
    resources: {}
    node_config:
      InstanceType: m6i.2xlarge
      ImageId: &image YOUR_IMAGE_ID # Ubuntu with NVIDIA's driver and Python 3.11 or later
      BlockDeviceMappings: &disk
        - {DeviceName: /dev/sda1, Ebs: {VolumeSize: 200}}
  gpu_spot:
    # A study asks for as many as it can keep busy, and idle ones are shut down.
    min_workers: 0
    max_workers: 4
    resources: {}
    node_config:
      InstanceType: g5.2xlarge
      ImageId: *image
      BlockDeviceMappings: *disk
      InstanceMarketOptions: {MarketType: spot}

file_mounts:
  ~/.sed-study/source: .
rsync_exclude: [".*", build, results, __pycache__]

setup_commands:
  - python3 -m venv ~/.sed-study/venv && ~/.sed-study/venv/bin/pip install ~/.sed-study/source boto3
  - grep -qs sed-study ~/.bashrc || echo 'PATH=~/.sed-study/venv/bin:$PATH' >> ~/.bashrc
head_setup_commands: []

head_start_ray_commands:
  - ~/.sed-study/venv/bin/ray stop
  - >-
    RAY_USAGE_STATS_REPORT_URL=
    ~/.sed-study/venv/bin/ray start --head --port=6379 --include-dashboard=false
    --disable-usage-stats --autoscaling-config=~/ray_bootstrap_config.yaml

worker_start_ray_commands:
  - ~/.sed-study/venv/bin/ray stop
  - ~/.sed-study/venv/bin/ray start --address=$RAY_HEAD_IP:6379 --disable-usage-stats
