from .policies.segmenter import Segmenter as Segmenter
