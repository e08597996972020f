mayfly_library(task mayfly_agents mayfly_cluster mayfly_llm mayfly_gateway mayfly_review
  mayfly_sandbox mayfly_store mayfly_workspace lib::boost_context)
# Its files are the heaviest, and an edit recompiles a whole batch.
set_target_properties(mayfly_task PROPERTIES UNITY_BUILD_BATCH_SIZE 27)
