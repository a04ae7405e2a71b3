package image

import (
	"go.podman.io/storage/pkg/configfile"
	"go.podman.io/storage/pkg/unshare"
)

// The settings that Podman and CRI-O look for in the user's, the admin's and the vendor's folders.
var (
	registriesConf = configfile.File{Name: "registries", Extension: "conf", EnvironmentName: "CONTAINERS_REGISTRIES_CONF"}
	registriesDir  = configfile.File{Name: "registries", Extension: "yaml", DoNotLoadMainFiles: true, DoNotUseExtensionForConfigName: true}
	certsDir       = configfile.File{Name: "certs", Extension: "d", DoNotUseExtensionForConfigName: true}
)

// defaultFiles lists the files that those programs read for a setting, in their order.
func defaultFiles(setting configfile.File) (files []string, _ error) {
	setting.UserId = unshare.GetRootlessUID()
	for item, err := range configfile.Read(&setting) {
		if err != nil {
			return nil, err
		}
		files = append(files, item.Name)
	}
	return files, nil
}

// defaultCertsDirs lists each certs.d that they look in, in their order.
func defaultCertsDirs() []string {
	setting := certsDir
	setting.UserId = unshare.GetRootlessUID()
	paths, _ := configfile.GetSearchPaths(&setting) // Only a user without a home has none.
	return append(paths.DropInDirectories, "/etc/docker/certs.d")
}
