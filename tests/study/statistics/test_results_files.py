"""Results as trackers, spreadsheets and papers have them."""

import numpy as np
import pytest
from scipy import stats

from sedcore.errors import InputError

SCORES = {"base": [0.4, 0.41, 0.405], "new": [0.44, 0.452, 0.448]}
BASE, NEW = map(np.array, SCORES.values())


def table(header, row, only=SCORES):
    runs = [(name, seed, x) for name in only for seed, x in enumerate(SCORES[name])]
    rows = (row.format(name=name, seed=seed, x=x, i=i) for i, (name, seed, x) in enumerate(runs))
    return "\n".join([header, *rows]) + "\n"


def with_state(column, fine, state, score="0.05"):
    rows = table(f"Name,{column},seed,f1", f"{{name}},{fine},{{seed}},{{x}}")
    return rows + f"base,{fine},3,0.4\nnew,{state},3,{score}\n"


MLFLOW = table(
    "run_id,experiment_id,status,metrics.f1,params.model,params.seed,tags.mlflow.runName",
    "r{i},1,FINISHED,{x},{name},{seed},calm-owl-{i}",
)
RUN_NAMES = table("Name,arch,seed,f1", "red-fox-{i},{name},{seed},{x}")
WIDE = "method,seed 1,seed 2,seed 3\nbase,.40,.41,.405\nnew,.44,.452,.448\n"
TALL = "seed,base,new\n1,.40,.44\n2,.41,.452\n3,.405,.448\n"
ONE_EACH = {f"{name}.csv": table("seed,accuracy", "{seed},{x}", [name]) for name in SCORES}
SAME_MODEL = {f"{n}/runs.csv": table("model,seed,f1", "crnn,{seed},{x}", [n]) for n in SCORES}
TWO_RATES = table("value,params_model,params_lr,params_seed", "{x},{name},{i},{seed}")
FORMS = {
    "mlflow's search_runs": (MLFLOW, []),
    "mlflow's page": (
        table(
            "Start Time,Duration,Run ID,Name,Source Type,Source Name,User,Status,model,seed,f1",
            "t,5min,r{i},calm-owl-{i},LOCAL,train.py,someone,FINISHED,{name},{seed},{x}",
        ),
        [],
    ),
    "optuna": (
        table("number,value,params_model,params_seed,state", "{i},{x},{name},{seed},COMPLETE"),
        [],
    ),
    "w&b": (
        table(
            '"Name","State","Notes","Group","Runtime","model","trainer.seed","test/f1","test/loss"',
            '"sky-{i}","finished","-","","3{i}","{name}","{seed}","{x}","0.{i}"',
        ),
        ["--score", "test/f1"],
    ),
    "a state that is a seed": (table("model,random_state,f1", "{name},{seed},{x}"), []),
    "stages of its own": (
        table("model,stage,seed,f1", "{name},{name},{seed},{x}")
        .replace("base,base", "base,teacher")
        .replace("new,new", "new,student"),
        [],
    ),
    "run names": (RUN_NAMES, ["--setting", "arch"]),
    "own names": (
        table("who,draw,got,cost", "{name},{seed},{x},{i}"),
        ["--setting", "who", "--seed", "draw", "--score", "got"],
    ),
    "a parameter that does not matter": (TWO_RATES, ["--setting", "model"]),
    "a seed tried again": (
        with_state("state", "done", "x").split("base,done,3")[0] + "new,killed,0,.1",
        [],
    ),
    "a column a seed": (WIDE, []),
    "with a title and means": (
        "Table 2, v3\n\n,1,2,3,mean,sd\nbase,.40,.41,.405,.405,.005\nnew,.44,.452,.448,.4,.006\n",
        [],
    ),
    "two metrics across": (
        "model,f1_seed0,f1_seed1,f1_seed2,er_seed0\nbase,.40,.41,.405,1\nnew,.44,.452,.448,2\n",
        ["--score", "f1"],
    ),
    "percentages": ("model;run 1;run 2;run 3\nbase;40%;41%;40,5%\nnew;44%;45,2%;44,8%\n", []),
    "a column a setting": (TALL, []),
    "with units": (TALL.replace("\n", "\n-,-,-\n", 1), []),
    "with differences": ("run,base,new,delta\n1,.4,.44,.04\n2,.41,.452,.04\n3,.405,.448,.04", []),
    "with an empty corner, remarks and a mean": (
        ",base,new,remarks\nseed 1,.40,.44,\nseed 2,.41,.452,odd\nseed 3,.405,.448,\nMean,.4,.4,\n",
        [],
    ),
    "a file a setting": (ONE_EACH, []),
    "a folder a setting": (SAME_MODEL, ["--setting", "file"]),
    "files of two kinds": (
        {
            "1.csv": table("model,seed,f1", "{name},{seed},{x}", ["base"]),
            "2.csv": "model,s0,s1,s2\nnew,.44,.452,.448",
        },
        [],
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_paired_test(compared, form):
    tables, options = FORMS[form]
    [row] = compared(tables, *options, "--control", "base")
    assert (row["a"], row["verdict"], row["covers"]) == ("new", "better", "seeds")
    assert row["difference"] == pytest.approx(NEW.mean() - BASE.mean())
    assert row["p"] == pytest.approx(stats.ttest_rel(NEW, BASE).pvalue)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("method,F1,n\nbase,40.2 ± 0.6,5\nnew,44.4 ± 0.7,5\n", []),
        ("method;F1 (mean ± sd);seeds\nbase;40,2+/-0,6;5\nnew;44,4 +- 0,7;5\n", []),
        ("System,F1,n\nbase,$40.2 \\pm 0.6$,5\nnew,44.4 (0.7),5\n", []),
        ("arch,ER,F1,n\nbase,1±2,40.2±0.6,5\nnew,1±2,44.4±0.7,5\n", ["--score", "F1"]),
        (",arch,F1,Std. Dev.,n\n0,base,40.2,0.6,5\n1,new,44.4,0.7,5\n", []),
        ({"base.csv": "mean,sd,n\n40.2,0.6,5", "new.csv": "mean,sd,n\n44.4,0.7,5"}, []),
        ("model,count,f1_mean,f1_std\nbase,5,40.2,0.6\nnew,5,44.4,0.7\n", []),
    ],
)
def test_means_and_sds_give_welchs_test(compared, text, options):
    [row] = compared(text, "--control", "base", *options)
    expected = stats.ttest_ind_from_stats(44.4, 0.7, 5, 40.2, 0.6, 5, equal_var=False)
    assert (row["a"], row["verdict"], row["p"]) == ("new", "better", pytest.approx(expected.pvalue))


@pytest.mark.parametrize(
    ("column", "fine", "state"),
    [
        *(("Status", "FINISHED", state) for state in ("FAILED", "KILLED", "RUNNING", "diverged")),
        ("State", "finished", "crashed"),
        ("state", "COMPLETE", "FAIL"),
        ("state", "TrialState.COMPLETE", "TrialState.PRUNED"),
        ("job state", "COMPLETED", "OUT_OF_MEMORY"),
        ("job_status", "COMPLETED", "FAILED"),
        ("slurm/State", "COMPLETED", "TIMEOUT"),
        ("is_failed", "False", "True"),
        ("exit_code", "0", "137"),
        ("failed", "", "TRUE"),
        ("success", "1", "0"),
    ],
)
def test_a_run_that_did_not_finish_is_a_missing_seed_whatever_its_score(
    compared, column, fine, state
):
    [row] = compared(with_state(column, fine, state), "--control", "base")
    assert (row["verdict"], row["note"]) == ("incomplete", "seeds finished/planned: new 3/4")
    assert row["difference"] == pytest.approx(NEW.mean() - np.mean([*BASE, 0.4]))


@pytest.mark.parametrize("text", [WIDE.replace(".452", "crashed"), TALL.replace(".452", "")])
def test_a_gap_in_a_sheet_is_a_missing_seed(compared, text):
    assert compared(text)[0]["note"] == "seeds finished/planned: new 2/3"


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (table("model,fold,f1", "{name},{seed},{x}"), []),
        (table("model,fold,f1", "{name},{seed},{x}"), ["--seed", "fold"]),
        (table("model,fold_idx,f1", "{name},{seed},{x}"), ["--seed", "fold_idx"]),
        (table("model,split,f1", "{name},{seed},{x}"), ["--seed", "split"]),
        (table("model,run,f1", "{name},fold{seed},{x}"), []),
        (table("model,fold,seed,f1", "{name},{seed},1,{x}\n{name},{seed},2,{x}"), []),
        (WIDE.replace("seed", "Fold"), []),
        (
            "model,seed,fold0,fold1,fold2\nbase,1,.39,.41,.405\nbase,2,.41,.41,.405\n"
            "new,1,.44,.452,.448\nnew,2,.44,.452,.448\n",
            [],
        ),
        (TALL.replace("seed", "fold"), []),
    ],
)
def test_folds_get_nadeau_and_bengios_variance(compared, printed, text, options):
    [row] = compared(text, "--control", "base", *options)
    t = (NEW - BASE).mean() / ((1 / 3 + 1 / 2) * (NEW - BASE).var(ddof=1)) ** 0.5
    assert (row["covers"], row["n_a"], row["t"]) == ("folds", 3, pytest.approx(t))
    assert row["p_adjusted"] == pytest.approx(2 * stats.t.sf(t, 2))
    assert "folds share training data" in printed(text, "--format", "md", *options)


def test_a_studys_runs_are_compared_on_the_default_metric(compared, printed):
    header = "stage,setting,seed,test_event_f1,test_tuned_event_f1"
    text = table(header, "confirm,{name},{seed},0,{x}") + "search,trial_0,9,0,0\n"
    [row] = compared(text, "--control", "base")
    assert (row["metric"], row["verdict"]) == ("test_tuned_event_f1", "better")
    assert "column test_tuned_event_f1" in printed(text, "--format", "md").replace("\\", "")


def test_three_seeds_give_no_forecast_of_the_seeds_needed(printed):
    text = "seed,base,new\n1,.40,.44\n2,.41,.39\n3,.40,.42\n"
    assert "unknown with under 4 seeds" in (words := printed(text, "--format", "md"))
    assert "It takes 4 seeds to estimate" in words
    assert "would take about" in printed(text + "4,.40,.41\n", "--format", "md")


def test_two_optuna_trials_a_setting_are_enough(compared):
    rows = ["0,0.40,base,0", "1,0.41,base,1", "2,0.44,new,0", "3,0.451,new,1"]
    text = "number,value,params_model,params_seed,state\n" + ",COMPLETE\n".join([*rows, ""])
    [row] = compared(text, "--control", "base")
    assert (row["t"], row["df"], row["verdict"]) == (pytest.approx(81), 1, "better")


def with_column(name, *cells):
    header, *rows = table("model,seed,f1", "{name},{seed},{x}").splitlines()
    return "\n".join(map(",".join, zip([header, *rows], [name, *cells * 2], strict=True)))


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("lr", ("0.1", "0.2", "0.3")),
        ("trainer.batch_size", ("8", "16", "16")),
        ("mixup", ("true", "false", "false")),
        ("width", ("64", "128", "128")),
        ("loss", ("bce", "focal", "bce")),
    ],
)
def test_a_parameter_under_a_bare_name_is_not_pooled(compared, name, cells):
    message = f"line 3: {name} is {cells[1]} here .* --setting model --setting {name} to tell"
    with pytest.raises(InputError, match=message):
        compared(with_column(name, *cells), "--score", "f1")


@pytest.mark.parametrize(
    "name",
    ["test/loss", "recall_dog", "Runtime", "Start Time", "Duration (s)", "Run ID", "best_epoch"],
)
def test_other_scores_times_and_ids_may_vary(compared, name):
    assert compared(with_column(name, "1", "2", "2"), "--score", "f1")[0]["n_a"] == 3


def test_a_parameter_is_the_same_however_it_is_written(compared):
    assert compared(with_column("lr", "0.001", "1e-3", ""))[0]["n_a"] == 3


def test_a_studys_search_may_vary_a_parameter(compared):
    text = table("stage,setting,seed,f1,lr", "confirm,{name},{seed},{x},0.1")
    assert compared(text + "search,new,7,0.3,0.2\n")[0]["n_a"] == 3


def test_several_columns_name_a_setting_together(compared):
    text = table("model,lr,seed,f1", "crnn,{name},{seed},{x}")
    [row] = compared(text, "--setting", "model", "--setting", "lr")
    assert (row["a"], row["b"]) == ("model=crnn, lr=base", "model=crnn, lr=new")


@pytest.mark.parametrize("name", ["val_loss", "valLoss"])
def test_a_loss_is_better_when_lower(compared, name):
    text = table(f"model,seed,{name}", "{name},{seed},{x}")
    assert compared(text)[0]["verdict"] == "better"
    assert compared(text, "--higher-is-better")[0]["verdict"] == "worse"


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        (RUN_NAMES, "which runs are of one setting. Add --setting arch"),
        (with_state("status", "ok", "odd"), "line 9: the status 'odd' does not say whether"),
        (with_state("status", "ok", ""), "line 9: the status '' does not say whether"),
        (
            with_state("status", "ok", "diverged") + "new,ok,3,.5",
            "seed 3 of 'new' is also on line 9",
        ),
        (TWO_RATES, "line 3: params_lr is 1 here and 0 on line 2.* --setting params_lr"),
        (table("model,seed,epoch,f1", "{name},0,{seed},{x}"), "The rows differ in epoch:"),
        (table("model,f1", "{name},{x}"), "no column for the seed. Name one with --seed"),
        (
            table("model,seed,auc,recall", "{name},{seed},{x},1"),
            "auc, recall. Choose one with --score",
        ),
        (
            table("model,method,seed,f1", "{name},m{seed},{i},{x}"),
            "could be the setting: model, method",
        ),
        ("seed,val_f1,test_f1\n1,.4,.3\n2,.5,.3\n", "could be the score: val_f1, test_f1"),
        (
            "seed,max,attention,linear\n1,.30,.40,.41\n2,.31,.42,.45\n",
            "line 2: 'max' is named as if worked out .* give it a longer name",
        ),
        (
            "seed,base,mixup,gain\n1,.40,.42,.41\n2,.41,.43,.42\n",
            "line 2: 'gain' is named as if worked out",
        ),
        (WIDE + "Average,.42,.43,.43\n", "line 4: this row looks like a summary"),
        (TALL.replace(".452", "0.4S2"), "line 3: new must be a plain number"),
        ("method,F1\nbase,40.2 ± 0.6\nnew,44.4 ± 0.7\n", "needs one column n"),
        ("method,F1 ± SE,n\nbase,40.2 ± 0.6,5\nnew,44.4 ± 0.7,5\n", "holds no standard deviation"),
        ("method,F1,n\nbase,40.2 ± 0.6,5\nnew,44.4,5\n", "line 3: F1 must be like 40.2 ± 0.6"),
        ("method,F1,n\na,4 ± 1,5\nb,5 ± 1,5\nTotal,,10\n", "line 4: this row looks like a"),
        (table("arch,seed,got,cost", "{name},{i},{x},{i}"), "Choose one with --score"),
        (SAME_MODEL, "also on line 2 of base/runs.csv.* --setting file"),
        (ONE_EACH | {"new.csv": "seed,f1\n0,.4"}, "accuracy in base.csv, f1 in new.csv"),
        (ONE_EACH | {"new.csv": "fold,accuracy\n0,.4"}, "some settings have folds"),
        ("", "needs a header with the columns setting, seed and score"),
        ("setting,seed,score\n", "has no rows"),
    ],
)
def test_what_is_ambiguous_is_refused_with_its_mend(compared, tables, message):
    with pytest.raises(InputError, match=message):
        compared(tables)
