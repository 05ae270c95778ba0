// `tightcut plugin install premiere` replaces this with the paths of the installation.
module.exports = { jobDirectory: "", launcherPath: "" };
