"""The default commands on hundreds of tables that nobody picked, with nothing planted.

Work on `--half work`, and run `--half finish` only to report. `--vary MODULE:NAME=VALUE` runs it again with
one constant or rule changed, and gives the difference with its standard error. A score is 100 times the AUC
for two classes of which one is under a fifth of the rows, the accuracy for others, or R², no lower than 0.
"""

import argparse
import io
import json
import multiprocessing
import sys
import tempfile
import time
import traceback
import warnings
from contextlib import redirect_stderr, redirect_stdout
from multiprocessing.connection import wait
from pathlib import Path

import corpus_jobs
import joblib
import numpy as np
import pandas as pd
import peers
from reporting import header, row
from sklearn import metrics
from threadpoolctl import threadpool_limits
from variants import PACKAGE, variant

UNEVEN, FAR_BEHIND, MUCH_REMOVED, WORST = 0.2, 5, 2, 8
COVERAGE, FEWEST_FOR_INTERVALS = 0.9, 40


def labels_of(job):
    """The classes, and the training and test targets. Labels are as the CSV file spells them."""
    train, test = (part[job.target] for part in (job.train, job.test))
    if job.task == "regress":
        return None, train.to_numpy(float), test.to_numpy(float)
    train, test = (part.astype(str).to_numpy(str) for part in (train, test))
    return np.unique(train), train, test


def scores(job, predicted, chances):
    """The score, and every metric that `fit` might have printed. `chances` are of the last class."""
    classes, labels, truth = labels_of(job)
    if classes is None:
        return dict.fromkeys(["score", "r2"], 100 * max(0, metrics.r2_score(truth, predicted)))
    found = {"accuracy": 100 * np.mean(predicted == truth)}
    if len(classes) == 2 and len(set(truth)) == 2:
        found["auc"] = 100 * metrics.roc_auc_score(truth == classes[1], chances)
    is_uneven = "auc" in found and abs(np.mean(labels == classes[1]) - 0.5) > 0.5 - UNEVEN
    return found | {"score": found["auc" if is_uneven else "accuracy"]}


def peer_scores(job):
    warnings.simplefilter("ignore")
    (classes, labels, _), found = labels_of(job), {}
    train, test = (part.drop(columns=job.target) for part in (job.train, job.test))
    for peer in (peers.histogram_boosting, peers.linear):
        answer = peer(train, labels, test, classes is not None)
        given = (answer, None) if classes is None else (classes[answer.argmax(axis=1)], answer[:, -1])
        found[peer.__name__] = scores(job, *given)["score"]
    return found


class RefusalError(Exception):
    pass


def command(*words):
    """Run the command line in this process. Anything on standard output besides its JSON is a crash."""
    from robust_svm_cli.cli.app import run

    with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
        status = run([*map(str, words), "--json"])
    if status:
        raise RefusalError(f"{words[0]}: {err.getvalue().rpartition('error: ')[2].strip()}")
    return json.loads(out.getvalue())


def interval_results(answer, truth):
    """The width is over that of a constant interval which, knowing the test errors, covers as many."""
    covered = np.mean((answer.lower <= truth) & (truth <= answer.upper))
    constant = np.ptp(np.quantile(truth - answer.prediction, [(1 - covered) / 2, (1 + covered) / 2]))
    return {"covered": 100 * covered, "width": np.mean(answer.upper - answer.lower) / constant}


def our_results(job, threads, audit):
    from robust_svm_cli.model.file import load

    with tempfile.TemporaryDirectory() as folder:
        train, test, model = (Path(folder, name) for name in ("train.csv", "test.csv", "model"))
        job.train.to_csv(train, index=False)
        job.test.drop(columns=job.target).to_csv(test, index=False)
        given, start = ["--task", job.task, "--target", job.target, "--jobs", threads], time.process_time()
        fitted = command("fit", train, *given, "-o", model)
        found = {"seconds": time.process_time() - start, "kernel": fitted["kernel"]}
        used = {job.target, *load(model).schema.column_names}
        found["left out"] = [name for name in job.train if name not in used and job.train[name].nunique() > 1]
        extras = ["--proba"] if fitted["proba"] else ["--scores"] if fitted["classes"] else []
        if job.task == "regress" and len(job.train) >= FEWEST_FOR_INTERVALS:
            extras = ["--interval", COVERAGE]
        said = command("predict", model, test, *extras)
        answer, found["drift"] = (
            pd.DataFrame(said["predictions"]),
            [each["message"] for each in said["drift"]],
        )
        if audit:
            found["removed"] = 100 * command("outliers", train, *given)["removed"] / len(job.train)
    if len(answer) != len(job.test):
        raise RefusalError(f"predict: {len(answer)} predictions for {len(job.test)} rows")
    predicted, chances = answer["prediction"].to_numpy(), None
    if (classes := labels_of(job)[0]) is not None:
        spelled = {label.strip().lower(): label for label in classes}
        last = spelled.get(list(fitted["classes"])[-1].lower()) == classes[-1]
        predicted = np.array([spelled.get(str(label).lower(), label) for label in predicted])
        chances = answer.iloc[:, -1].to_numpy(float) * (1 if last else -1)
    if "lower" in answer:
        found |= interval_results(answer, labels_of(job)[2])
    held_out = scores(job, predicted, chances)
    if printed := fitted["validation"]:
        metric = printed["metric"] if printed["metric"] in held_out else "score"
        found["gap"] = 100 * max(0, printed["score"]) - held_out[metric]
    return found | {"score": held_out["score"]}


def attempt(job, threads, audit, answer):
    warnings.simplefilter("error", RuntimeWarning)
    try:
        answer.send(our_results(job, threads, audit))
    except RefusalError as refusal:
        answer.send({"refusal": str(refusal)})
    except Exception:
        answer.send({"crash": " ".join(traceback.format_exc().splitlines()[-4:])})


def run_all(source, jobs, threads, audit, answer):
    """Each job in a process of its own, so that a segmentation fault is counted like any other crash."""
    sys.path.insert(0, str(source))
    threadpool_limits(1)
    wine = pd.read_csv(PACKAGE.parent / "sample_data" / "wine.csv")
    for task, target in (("classify", wine.columns[-1]), ("regress", wine.columns[0])):
        our_results(
            corpus_jobs.Job("", task, target, wine, wine), 1, audit
        )  # forks inherit the loaded solver
    waiting, running, results = list(jobs), {}, {}
    while waiting or running:
        while waiting and len(running) < max(1, joblib.cpu_count() // threads):
            job, (reader, writer) = waiting.pop(), multiprocessing.Pipe(duplex=False)
            process = multiprocessing.Process(target=attempt, args=(job, threads, audit, writer))
            process.start()
            running[process.sentinel] = job, process, reader, writer
        for job, process, reader, _ in map(running.pop, wait(running)):
            process.join()
            results[job.name] = reader.recv() if reader.poll() else {"crash": f"status {process.exitcode}"}
    answer.send(results)


def measured(jobs, given, change=""):
    """A table with a row for each job. It is kept for as long as the source stays the same."""
    source = given.cache / "source"
    key = joblib.hash([variant(source, change, given.package), [job.name for job in jobs]])
    file = given.cache / f"{key}-{given.threads}-{given.no_audit}.json"
    if not file.exists():
        reader, writer = multiprocessing.Pipe(duplex=False)
        arguments = source, jobs, given.threads, not given.no_audit, writer
        multiprocessing.Process(target=run_all, args=arguments).start()
        writer.close()
        file.write_text(json.dumps(reader.recv()))
    columns = ["crash", "refusal", "left out", "score", "gap", "removed", "seconds", "kernel"]
    columns += ["drift", "covered", "width"]
    table = pd.DataFrame.from_dict(json.loads(file.read_text()), "index").reindex(columns=columns)
    return table.loc[[job.name for job in jobs]]


def figures(table):
    """For each figure, a number for each table; the figure is their mean."""
    behind = table.peer - table.score.fillna(0)
    return {
        "crashes, % of tables": 100 * table.crash.notna(),
        "refusals, % of tables": 100 * table.refusal.notna(),
        "a column left out, % of tables": 100 * (table["left out"].map(np.size) * table.score.notna() > 0),
        "score less the better peer's": table.score - table.peer,
        f"over {FAR_BEHIND} points behind it or failed, % of tables": 100 * (behind > FAR_BEHIND),
        "printed validation less the held-out score": table.gap,
        "the same, without sign": table.gap.abs(),
        "rows that --clean removes, %": table.removed,
        f"over {MUCH_REMOVED}% removed, % of tables": 100 * (table.removed.dropna() > MUCH_REMOVED),
        "a false alarm of drift, % of tables": 100 * (table.drift.dropna().map(len) > 0),
        f"targets within their {COVERAGE:.0%} intervals, %": table.covered,
        "their width over a constant interval's": table.width,
        "CPU seconds for a fit": table.seconds,
    }


def worst(title, values, table):
    header(title, "target", "")
    for name, value in values.items():
        row(name, table.target[name], value if isinstance(value, float) else str(value)[:200])


def report(table, count):
    header(f"{len(table)} tables", "mean", "median")
    for title, values in figures(table).items():
        row(title, f"{values.mean():.2f}", "" if "of tables" in title else f"{values.median():.2f}")
    left_out = table["left out"].dropna()
    worst("crashes", table.crash.dropna(), table)
    worst("refusals", table.refusal.dropna(), table)
    worst("most columns left out", left_out[left_out.map(len).nlargest(count).index], table)
    worst("furthest behind", (table.peer - table.score).nlargest(count), table)
    worst("validation furthest off", table.gap[table.gap.abs().nlargest(count).index], table)
    worst("drift", table.drift.dropna().loc[lambda each: each.map(len) > 0], table)
    worst(
        "coverage furthest off",
        table.covered[(table.covered - 100 * COVERAGE).abs().nlargest(count).index],
        table,
    )
    worst("most removed, %", table.removed.dropna().nlargest(count), table)


def compare(table, other, change, count):
    header(change, "before", "after", "difference", "standard error")
    for (title, before), after in zip(figures(table).items(), figures(other).values(), strict=True):
        moves = after - before
        row(title, *(f"{each:.2f}" for each in (before.mean(), after.mean(), moves.mean(), moves.sem())))
    moves = other.score - table.score
    worst("scores that moved most", moves[moves.abs().nlargest(count).index], table)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--half", choices=["work", "finish"], default="work")
    parser.add_argument("--only", nargs="+", default=[], metavar="PACKAGE/NAME")
    parser.add_argument("--vary", action="append", default=[], help="such as search/round:_TIE=1")
    parser.add_argument(
        "--threads", type=int, default=1, help="for each table; other cores take other tables"
    )
    parser.add_argument("--no-audit", action="store_true", help="leave out `outliers`")
    parser.add_argument("--worst", type=int, default=WORST, help="how many tables to name")
    parser.add_argument("--package", type=Path, default=PACKAGE, help="another checkout's robust_svm_cli")
    parser.add_argument("--cache", type=Path, default=PACKAGE.parent / ".benchmarks")
    given = parser.parse_args()
    multiprocessing.set_start_method("fork")
    cached = joblib.Memory(given.cache, verbose=0).cache
    jobs = list(map(corpus_jobs.job_of, given.only)) or [
        job for job in cached(corpus_jobs.jobs)() if corpus_jobs.half_of(job.name) == given.half
    ]
    theirs = joblib.Parallel(-1)(joblib.delayed(cached(peer_scores))(job) for job in jobs)
    known = {"peer": [max(each.values()) for each in theirs], "target": [job.target for job in jobs]}
    table = measured(jobs, given).assign(**known)
    if not given.vary:
        report(table, given.worst)
    for change in given.vary:
        compare(table, measured(jobs, given, change).assign(**known), change, given.worst)


if __name__ == "__main__":
    main()
