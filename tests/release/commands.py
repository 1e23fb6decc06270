"""Command lines as the releases took them. Their paths are relative to the unpacked archive."""

# Every flag that a run can keep is given somewhere, since a saved run knows each by a name of its own.
_AL = "al --data nine.h5 --arch mlp --config mlp.toml --steps 4 --schedule constant:1 --seed 3 --device cpu"
UNFINISHED = {
    "train": "train --data nine.h5 --arch mlp --config mlp.toml --steps 8 --minutes 600 --seed 3 --recipe tuned"
    " --device cpu --out resumed.safetensors",
    "search": "search --data nine.h5 --arch mlp,cnn --config narrow.toml --trials 2 --steps 8 --minutes 600"
    " --seed 3 --folds 2 --seeds 1 --vary optimiser --device cpu --gpus-per-trial 0 --storage storage",
    "al": f"{_AL} --acquisition entropy,random --first seasons --between noise --dropout 0.1 --max-orbits 3"
    " --target 0.999 --plateau 9 --reach 0.5 --oracle store --seeds 2 --recipe tuned",
    "features": "features --data nine.h5 --arch mlp --config mlp.toml --steps 8 --seed 3 --start field"
    " --candidates position --least-gain 0.01 --device cpu",
    "person": "al --data unlabelled.h5 --oracle person --from window.safetensors --steps 4 --schedule constant:1",
}
FINISHED = {
    "window": "train --data nine.h5 --arch mlp --config mlp.toml --steps 300 --out window.safetensors",
    "unet": "train --data six.h5 --arch unet --config unet.toml --steps 40 --out unet.safetensors",
    "tuned": "train --data nine.h5 --from window.safetensors --steps 4",
    "folds": "train --data six.h5 --arch mlp --config mlp.toml --steps 4 --folds 2",
    "search": "search --data six.h5 --arch mlp,cnn --config narrow.toml --trials 1 --steps 4",
    "al": f"{_AL} --acquisition entropy,random --max-orbits 2",
    "features": "features --data six.h5 --config mlp.toml --steps 4 --candidates position",
    "predict": "predict short.csv",
    "evaluate": "evaluate --data nine.h5 --model window.safetensors",
}
