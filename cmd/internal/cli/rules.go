package cli

func ruleCommands() []maker { return nil }
