// The one compiled copy of toml++.

#define TOML_IMPLEMENTATION
#include <toml++/toml.h>
