"""Users' own policies. A hook is a method of theirs that the engine calls.

`declaring` makes their class a dataclass, and `outline` lists its hooks and values. `adapting` finds out what the hooks
do: the compiler proves it for all branches, and if they do not compile, a `rehearsal` runs them and watches.
`compiling` builds the struct that plays the policy, in which each hook has its `validation` and one of the `calls`, to
compiled code or to the `interpreter`.
"""
