mayfly_library(gateway mayfly_model lib::ssl lib::crypto lib::nghttp2 lib::seccomp lib::z)
target_link_libraries(mayfly_gateway PRIVATE Boost::headers nlohmann_json::nlohmann_json)
