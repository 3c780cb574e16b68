#!/bin/bash
# A study on SLURM. Activate the environment that has sed-study, edit the sizes, and then:
#
#   sbatch examples/study.sbatch gl_gamma --data my_corpus
#
# The words after the file's name go to `sed-study run`. If time runs out, submit the same line
# again: the study goes on from its finished runs and checkpoints.
#
#SBATCH --job-name=sed-study
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=16
#SBATCH --mem=64G
#SBATCH --time=24:00:00
#SBATCH --requeue
#SBATCH --open-mode=append
# For GPUs, remove one # from the next line.
##SBATCH --gpus-per-node=2

# No srun: sed-study reaches the other nodes itself. With exec, it gets SLURM's signals.
exec sed-study run "$@"
