ecocompute_module(report USES io stats LIBRARIES yaml-cpp::yaml-cpp)
