"""Audio input: any ordinary file, pipe or array becomes float32 samples with full scale 1."""

from asr_oracle.audio.arrays import ChunkReader as ChunkReader
from asr_oracle.audio.channels import Mixer as Mixer
from asr_oracle.audio.folders import find_audio as find_audio
from asr_oracle.audio.opening import STANDARD_INPUT as STANDARD_INPUT
from asr_oracle.audio.opening import open_audio as open_audio
from asr_oracle.audio.opening import read_audio as read_audio
from asr_oracle.audio.recording import Recording as Recording
from asr_oracle.audio.resampling import Resampler as Resampler
from asr_oracle.audio.resampling import resample as resample
from asr_oracle.audio.samples import check_sample_rate as check_sample_rate
from asr_oracle.audio.signals import Channel as Channel
from asr_oracle.audio.signals import check_channel as check_channel
from asr_oracle.audio.signals import choose_channel as choose_channel
from asr_oracle.audio.signals import read_signals as read_signals
from asr_oracle.audio.signals import signals_of as signals_of
