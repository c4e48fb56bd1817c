from fastlm.training.loop import Callback as Callback
from fastlm.training.loop import Hooks as Hooks
