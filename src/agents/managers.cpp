#include "agents/managers.h"

#include <array>

namespace mayfly::agents {

std::span<const Manager> managers() {
  static constexpr auto known = std::to_array<Manager>({
      {".asdf", "ASDF_DATA_DIR", "", "", ".tool-versions"},
      {".bun", "BUN_INSTALL"},
      {".cargo", "CARGO_HOME", "cargo"},
      {".config/nvm"},
      {".dotnet", "DOTNET_ROOT"},
      {".elan", "ELAN_HOME"},
      {".ghcup"},
      {".goenv", "GOENV_ROOT", "", "GOENV_VERSION"},
      {".jenv", "JENV_ROOT", "", "JENV_VERSION"},
      {".local/pipx"},
      {".local/share/fnm", "FNM_DIR"},
      {".local/share/mise", "MISE_DATA_DIR", "mise", "MISE_ENV",
       ".config/mise/config.toml .config/mise.toml .mise.toml .tool-versions"},
      {".local/share/pipx", "PIPX_HOME"},
      {".local/share/pnpm", "PNPM_HOME"},
      {".local/share/uv", "", "uv"},
      {".m2/repository", "", "mvn"},
      {".nodenv", "NODENV_ROOT", "", "NODENV_VERSION"},
      {".nvm", "NVM_DIR"},
      {".opam", "OPAMROOT"},
      {".pixi", "PIXI_HOME"},
      {".pyenv", "PYENV_ROOT", "", "PYENV_VERSION", ".python-version"},
      {".rbenv", "RBENV_ROOT", "", "RBENV_VERSION", ".ruby-version"},
      {".rustup", "RUSTUP_HOME", "rustup", "RUSTUP_TOOLCHAIN"},
      {".rvm"},
      {".sdkman", "SDKMAN_DIR"},
      {".volta", "VOLTA_HOME"},
      {"go/pkg/mod", "GOMODCACHE", "go"},
  });
  return known;
}

}  // namespace mayfly::agents
