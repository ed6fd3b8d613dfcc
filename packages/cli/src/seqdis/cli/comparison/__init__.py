"""How groups of units, such as animals, differ in their use of the policies."""
