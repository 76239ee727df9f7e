"""MR-CapsNet: Fang et al., IEEE Access 2021, DOI 10.1109/ACCESS.2021.3119615."""

from sdk.models.blocks import Stage, Stem
from sdk.models.capsules import IntermediateCapsules, PoseCapsules, PrimaryCapsules
from sdk.models.config import STAGES, ModelConfig
from sdk.models.hooks import Hooks
from sdk.models.network import Network
from sdk.models.regression import MultiStageRegression
from sdk.models.routing import Tensor


class MRCapsNet(Network):
    """Normalized crops (batch, size, size, channels) to yaw, pitch and roll in degrees."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__("mrcapsnet", config.crop, "pose")
        self.config = config
        widths = (config.stem_width, *config.stage_widths)
        self.stem = Stem(config.crop.shape[2], widths[0], stride=2)
        self.stages = [
            Stage(f"stage{s + 1}", widths[s], widths[s + 1], config.stage_blocks[s])
            for s in range(STAGES)
        ]
        self.primary = PrimaryCapsules("primary", config)
        self.intermediate = IntermediateCapsules("intermediate", config)
        self.pose = PoseCapsules("pose", config, self.intermediate.count)
        self.regression = MultiStageRegression(config)
        self.built = True

    def call(self, crops: Tensor, training: bool = False, hooks: Hooks | None = None) -> Tensor:
        hooks = hooks or Hooks()
        x = self.stem(crops, hooks=hooks)
        maps = []
        for stage in self.stages:
            x = stage(x, hooks=hooks)
            maps.append(x)
        primary = self.primary(maps, hooks=hooks)
        capsules = self.pose(primary, self.intermediate(primary, hooks=hooks), hooks=hooks)
        return self.regression(capsules, hooks=hooks, training=training)
