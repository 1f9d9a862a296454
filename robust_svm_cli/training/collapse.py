"""What to say when the optimum is f = 0, and no fallback helps."""

from robust_svm_cli.model.decision import class_pairs
from robust_svm_cli.region import round_down
from robust_svm_cli.settings import Settings


class CollapseError(Exception):
    """The arguments are the machine's number, its `Choice`, and whether it ran out of work."""

    def explain(self, classes: list[str], settings: Settings) -> str:
        number, (_, region, nu, mu, *_), gave_up = self.args
        if not classes or settings.kind.target != "classes":
            return "The fit collapsed to f = 0: " + (
                f"more rows lie far from every landmark than mu {mu:.4g} can drop. "
                "Try a larger --mu or --nu, or leave out --landmarks."
                if settings.bounded
                else "the rows surround the origin. Use --kernel rbf."
            )
        first, second = (classes[code] for code in class_pairs(len(classes))[number])
        largest_nu = round_down(max(nu, region.nu_limit(mu)), 3)
        remedies = {
            "leaving out --no-scale (columns of very different size do this)": not settings.scale,
            f"a larger --nu (up to {largest_nu:g}) or leaving it out": settings.nu is not None,
            "a larger --mu": settings.mu is not None,
            "a larger --gamma" if settings.bounded else "--kernel rbf": True,
        }
        advice = ", or ".join(remedy for remedy, applies in remedies.items() if applies)
        if gave_up:
            return (
                f"The solver reached its work limit on classes {first!r} and {second!r} with nothing better "
                f"than f = 0: it is near collapse, or wild rows slow it. Try {advice}."
            )
        return (
            f"The fit collapsed to f = 0: classes {first!r} and {second!r} overlap too much for "
            f"nu {nu:.4g} and mu {mu:.4g}, so a model would predict noise. Try {advice}. "
            "If nothing helps, the features do not tell these classes apart."
        )
