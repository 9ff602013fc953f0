package cli

// Tree lets a test compare the commands with the workbench's forms.
var Tree = newRoot
