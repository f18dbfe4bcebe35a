ecocompute_module(report USES io stats record LIBRARIES yaml-cpp::yaml-cpp)
