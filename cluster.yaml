# A lab's own machines, over SSH. Edit the addresses and the login. Then, in this folder:
#
#   ray up cluster.yaml
#   sed-study run gl_gamma --cluster cluster.yaml
#
# Each machine needs Python 3.11 or later (the same version on all), with venv, and rsync.
cluster_name: sed-study

provider:
  type: local
  head_ip: 192.0.2.10
  worker_ips: [192.0.2.11, 192.0.2.12]

auth:
  ssh_user: YOUR_LOGIN
  # Ray copies this key to the head, which logs in to the workers. Make one for this use alone.
  ssh_private_key: ~/.ssh/sed-study

# Every connection needs the token that `ray up` keeps in ~/.ray/auth_token on each machine.
auth_mode: token

file_mounts:
  ~/.sed-study/source: .
rsync_exclude: [".*", build, results, __pycache__]

setup_commands:
  - python3 -m venv ~/.sed-study/venv && ~/.sed-study/venv/bin/pip install ~/.sed-study/source
  - grep -qs sed-study ~/.bashrc || echo 'PATH=~/.sed-study/venv/bin:$PATH' >> ~/.bashrc

head_start_ray_commands:
  - ~/.sed-study/venv/bin/ray stop
  # The second autoscaler starts one worker too few on a fixed list of machines.
  # Without a report URL, Ray cannot post that usage statistics are off.
  - >-
    RAY_enable_autoscaler_v2=0 RAY_USAGE_STATS_REPORT_URL=
    ~/.sed-study/venv/bin/ray start --head --port=6379 --include-dashboard=false
    --disable-usage-stats --autoscaling-config=~/ray_bootstrap_config.yaml

worker_start_ray_commands:
  - ~/.sed-study/venv/bin/ray stop
  - ~/.sed-study/venv/bin/ray start --address=$RAY_HEAD_IP:6379 --disable-usage-stats
