package server

func (a *Admin) bindRules() {}
