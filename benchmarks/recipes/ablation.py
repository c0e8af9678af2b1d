"""`modern` with one ingredient taken out or put in: `fno`'s rollout error, over that under `modern` itself."""

from validation import arguments, measure

CHANGES = {
    "output=native": {"output": "native"},
    "optimizer=adam": {"optimizer": "adam"},
    "root=false": {"root": False},
    "horizon=5": {"horizon": 5},
    "warmup_steps=50": {"warmup_steps": 50},
    "weight_decay=0.1": {"weight_decay": 0.1},
    "noise=0.03": {"noise": 0.03},
    "ema=0.99": {"ema": 0.99},
    "clip=1": {"clip": 1.0},
    "select=best": {"select": "best"},
}

if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--steps", type=int, default=500)
    options = parser.parse_args()
    pdes, modern = options.pde or ["burgers", "ks", "cgl"], {"recipe": "modern", "steps": options.steps}
    usual = [measure(options, pde, "fno", modern)["rollout"] for pde in pdes]
    print("| `modern`, Rel.L2 |", " | ".join(f"{error:.2g}" for error in usual), "|")
    for name, change in CHANGES.items():
        errors = [measure(options, pde, "fno", modern | change)["rollout"] for pde in pdes]
        print(f"| `{name}` |", " | ".join(f"{e / u:.2f}" for e, u in zip(errors, usual, strict=True)), "|", flush=True)
