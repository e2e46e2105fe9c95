#!/bin/bash
# Usage: validated.sh COMMAND...
# Runs the command under Vulkan's validation layers, with their synchronization checks. They print
# what they find.
set -eu
IFS=: read -ra folders <<<"${VK_LAYER_PATH:-${VK_ADD_LAYER_PATH:-}:/usr/local/share/vulkan/explicit_layer.d:/usr/share/vulkan/explicit_layer.d}"
version=0
for folder in "${folders[@]}"; do
  manifest=$folder/VkLayer_khronos_validation.json
  [ -f "$manifest" ] || continue
  version=$(sed -n 's/.*"api_version" *: *"\([0-9.]*\)".*/\1/p' "$manifest")
  export VK_LAYER_PATH=$folder
  break
done

export VK_INSTANCE_LAYERS=VK_LAYER_KHRONOS_validation
if printf '%s\n' 1.3.296 "$version" | sort -CV; then
  export VK_KHRONOS_VALIDATION_VALIDATE_SYNC=true
  # Kiln never calls this function, so a warning about it concerns the loader or the driver.
  export VK_LAYER_MESSAGE_ID_FILTER=WARNING-vkGetDeviceProcAddr-device
else
  export VK_LAYER_ENABLES=VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT:VALIDATION_CHECK_ENABLE_SYNCHRONIZATION_VALIDATION_QUEUE_SUBMIT
  # These layers ignore timeline semaphores, and so see a race wherever two queues share memory.
  export VK_LAYER_MESSAGE_ID_FILTER=SYNC-HAZARD-READ-RACING-WRITE:SYNC-HAZARD-WRITE-RACING-READ:SYNC-HAZARD-WRITE-RACING-WRITE
  echo "Races between queues go unchecked: that takes validation layers of 1.3.296 or later."
fi
exec "$@"
