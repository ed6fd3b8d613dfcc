from .scoring import score as score
from .scoring import score_policies as score_policies
