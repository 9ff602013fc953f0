package adapters

import "cluster/tortuga/store/model"

// BuiltIn are the adapters that need no kit.
var BuiltIn = []model.Adapter{
	{
		Name:        model.DefaultAdapter,
		Description: "Machines that boot from the network",
		Settings: []model.AdapterSetting{
			{Key: HostHookKey, Type: model.FileSetting, Description: "A program that powers machines on and off"},
		},
	},
	{
		Name:        "simulated",
		Description: "A made-up cloud for trying out configuration profiles; it launches nothing",
		Settings: []model.AdapterSetting{
			{Key: "image", Required: true, Excludes: []string{"image_url"}, Description: "The image to start from"},
			{Key: "image_url", Required: true, Excludes: []string{"image"}, Description: "The image, by its URL"},
			{Key: "instancetype", Required: true, Description: "The size of an instance"},
			{Key: "region", Default: "east", Description: "Where instances run"},
			{Key: "accesskey", Secret: true, Requires: []string{"secretkey"}, Description: "The account's key"},
			{Key: "secretkey", Secret: true, Requires: []string{"accesskey"}, Description: "That key's secret"},
			{Key: "securitygroup", Separator: ",", Description: "The firewall groups of an instance"},
			{Key: "disk_type", Values: []string{"ssd", "hdd"}, Default: "ssd", Description: "The kind of boot disk"},
			{Key: "public_ip", Type: model.BooleanSetting, Default: "True", Description: "Whether an instance gets a public address"},
			{Key: "vcpus", Type: model.IntegerSetting, Description: "The CPUs to report for an instance"},
			{Key: "tags", Type: model.TagsSetting, Description: "Tags for every instance"},
			{Key: "user_data_script_template", Type: model.FileSetting, Excludes: []string{"cloud_init_script_template"}, Description: "A script for the first boot"},
			{Key: "cloud_init_script_template", Type: model.FileSetting, Excludes: []string{"user_data_script_template"}, Description: "Its cloud-init equivalent"},
			{Key: "launch_timeout", Type: model.IntegerSetting, Default: "300", Advanced: true, Description: "Seconds to wait for an instance"},
		},
	},
}
