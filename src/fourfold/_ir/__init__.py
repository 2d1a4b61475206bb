"""The intermediate representation: immutable expressions and plans, independent of engines and metrics."""
