"""The case folder: one case as files, for a kernel that runs somewhere else. docs/c-interface.md lists the files.

`files` has their names, `description` is case.json, `request` is case.txt, `answer` is what a kernel leaves there, and
`manifest` says which folders a tree should hold.
"""
