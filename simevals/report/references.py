"""What to cite for each method."""

from dataclasses import dataclass

_NEURIPS = "Advances in Neural Information Processing Systems"
_RIBEIRO = "Marco Tulio Ribeiro and Sameer Singh and Carlos Guestrin"


@dataclass(frozen=True)
class Reference:
    key: str
    authors: str
    year: int
    title: str
    booktitle: str = ""
    journal: str = ""
    howpublished: str = ""

    def __str__(self) -> str:
        names = [name.split()[-1] for name in self.authors.split(" and ")]
        if len(names) < 3 and "others" not in names:
            return f"{' and '.join(names)} {self.year}"
        return f"{names[0]} et al. {self.year}"

    @property
    def bibtex(self) -> str:
        if self.booktitle:
            kind = "inproceedings"
        elif self.journal:
            kind = "article"
        else:
            kind = "misc"
        venues = {name: getattr(self, name) for name in ("booktitle", "journal", "howpublished")}
        fields = {"author": self.authors, "title": f"{{{self.title}}}", **venues, "year": self.year}
        lines = "".join(f"  {name} = {{{value}}},\n" for name, value in fields.items() if value)
        return f"@{kind}{{{self.key},\n{lines}}}\n"


# fmt: off
SIMULATED_USERS = Reference(
    "chen2022use", "Valerie Chen and Nari Johnson and Nicholay Topin and Gregory Plumb and Ameet Talwalkar", 2022,
    "Use-Case-Grounded Simulations for Explanation Evaluation", _NEURIPS)
HOLM = Reference(
    "holm1979simple", "Sture Holm", 1979, "A Simple Sequentially Rejective Multiple Test Procedure",
    journal="Scandinavian Journal of Statistics")
REGRET = Reference(
    "amarasinghe2022importance", "Kasun Amarasinghe and others", 2022,
    "On the Importance of Application-Grounded Experimental Design for Evaluating Explainable ML Methods",
    howpublished="arXiv:2206.13503")
TREE_SHAP = Reference(
    "lundberg2020local", "Scott M. Lundberg and others", 2020,
    "From Local Explanations to Global Understanding with Explainable AI for Trees",
    journal="Nature Machine Intelligence")
_SHAP = Reference(
    "lundberg2017unified", "Scott M. Lundberg and Su-In Lee", 2017,
    "A Unified Approach to Interpreting Model Predictions", _NEURIPS)
_LIME = Reference(
    "ribeiro2016why", _RIBEIRO, 2016, "``Why Should I Trust You?'': Explaining the Predictions of Any Classifier",
    "ACM SIGKDD International Conference on Knowledge Discovery and Data Mining")
_SAABAS = Reference(
    "saabas2014interpreting", "Ando Saabas", 2014, "Interpreting Random Forests", howpublished="Blog post")
_MATCHING = Reference(
    "kim2023assisting", "Joon Sik Kim and Valerie Chen and Danish Pruthi and Nihar B. Shah and Ameet Talwalkar", 2023,
    "Assisting Human Decisions in Document Matching", howpublished="arXiv:2302.08450")
_PDP = Reference(
    "friedman2001greedy", "Jerome H. Friedman", 2001, "Greedy Function Approximation: A Gradient Boosting Machine",
    journal="The Annals of Statistics")
_ICE = Reference(
    "goldstein2015peeking", "Alex Goldstein and Adam Kapelner and Justin Bleich and Emil Pitkin", 2015,
    "Peeking Inside the Black Box: Visualizing Statistical Learning with Plots of Individual Conditional Expectation",
    journal="Journal of Computational and Graphical Statistics")
_CAUSAL = Reference(
    "loftus2024causal", "Joshua R. Loftus and Lucius E. J. Bynum and Sakina Hansen", 2024, "Causal Dependence Plots",
    _NEURIPS)
_FORESTS = Reference("breiman2001random", "Leo Breiman", 2001, "Random Forests", journal="Machine Learning")
_ANCHORS = Reference(
    "ribeiro2018anchors", _RIBEIRO, 2018, "Anchors: High-Precision Model-Agnostic Explanations",
    "AAAI Conference on Artificial Intelligence")
_COUNTERFACTUALS = Reference(
    "wachter2018counterfactual", "Sandra Wachter and Brent Mittelstadt and Chris Russell", 2018,
    "Counterfactual Explanations without Opening the Black Box: Automated Decisions and the GDPR",
    journal=r"Harvard Journal of Law \& Technology")
_GAM = Reference(
    "hastie1986generalized", "Trevor Hastie and Robert Tibshirani", 1986, "Generalized Additive Models",
    journal="Statistical Science")
CAPTUM = Reference(
    "kokhlikyan2020captum", "Narine Kokhlikyan and others", 2020,
    "Captum: A Unified and Generic Model Interpretability Library for PyTorch", howpublished="arXiv:2009.07896")
_GRADIENT = Reference(
    "simonyan2013deep", "Karen Simonyan and Andrea Vedaldi and Andrew Zisserman", 2013,
    "Deep Inside Convolutional Networks: Visualising Image Classification Models and Saliency Maps",
    howpublished="arXiv:1312.6034")
_INTEGRATED = Reference(
    "sundararajan2017axiomatic", "Mukund Sundararajan and Ankur Taly and Qiqi Yan", 2017,
    "Axiomatic Attribution for Deep Networks", "International Conference on Machine Learning")
_OCCLUSION = Reference(
    "zeiler2014visualizing", "Matthew D. Zeiler and Rob Fergus", 2014,
    "Visualizing and Understanding Convolutional Networks", "European Conference on Computer Vision")
_GRAD_CAM = Reference(
    "selvaraju2017grad", "Ramprasaath R. Selvaraju and others", 2017,
    "Grad-CAM: Visual Explanations from Deep Networks via Gradient-Based Localization",
    "IEEE International Conference on Computer Vision")
# fmt: on

# Built-in explainers in words, and their sources. One that is not listed goes by its name.
EXPLAINERS: dict[str, tuple[str, list[Reference]]] = {
    "shap": ("Shapley values", [_SHAP]),
    "shap-package": ("Shapley values from the shap package", [_SHAP]),
    "lime": ("LIME", [_LIME]),
    "lime-package": ("LIME from the lime package", [_LIME]),
    "treeinterpreter": ("decision-path contributions", [_SAABAS]),
    "peer-comparison": ("how unusual each value is among training cases", []),
    "random": ("a control with random weights", []),
    "irrelevant": ("a control on made-up fields", []),
    "summary": ("an extractive summary that ignores the query", [_MATCHING]),
    "cooccurrence": ("sentences and phrases shared with the query", [_MATCHING]),
    "semantic": ("sentences and phrases near the query in meaning", [_MATCHING]),
    "contrastive": ("the query's words that one candidate has and its rivals lack", []),
    "pdp": ("partial dependence plots", [_PDP]),
    "conditional-pdp": ("partial dependence plots within groups", [_PDP]),
    "ice": ("ICE plots", [_ICE]),
    "causal-pdp": ("causal dependence plots", [_CAUSAL]),
    "permutation-importance": ("permutation importance", [_FORESTS]),
    "anchors": ("anchor rules", [_ANCHORS]),
    "counterfactual": ("counterfactual changes", [_COUNTERFACTUALS]),
    "gam": ("the terms of a generalized additive model", [_GAM]),
    "linear-surrogate": ("the weights of a linear model", []),
    "tree-surrogate": ("a decision tree", []),
    "neighbours": ("similar training cases with their outcomes", []),
    "gradient": ("gradients", [_GRADIENT]),
    "integrated-gradients": ("integrated gradients", [_INTEGRATED]),
    "attention": ("attention weights", []),
    "occlusion": ("occlusion maps", [_OCCLUSION]),
    "grad-cam": ("Grad-CAM maps", [_GRAD_CAM]),
}


def of_built_in(name: str) -> tuple[str, list[Reference]]:
    """A built-in explainer in words, and its sources."""
    return EXPLAINERS.get(name, (f"the explanations of the {name} method", []))
