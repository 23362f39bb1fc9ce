#pragma once

#include "lang/base/task.hpp"
