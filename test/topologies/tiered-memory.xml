<?xml version="1.0" encoding="UTF-8"?>
<!-- An invented machine with ordinary (0, 1), fast (2, 3, 6), large (4, 5) and forbidden (7) nodes. -->
<!DOCTYPE topology SYSTEM "hwloc2.dtd">
<topology version="2.0">
  <object type="Machine" os_index="0" cpuset="0x3" complete_cpuset="0x3" nodeset="0xff" complete_nodeset="0xff" allowed_cpuset="0x3" allowed_nodeset="0x7f" gp_index="13">
    <object type="Package" os_index="0" cpuset="0x1" complete_cpuset="0x1" nodeset="0x55" complete_nodeset="0x55" gp_index="6">
      <object type="NUMANode" os_index="0" cpuset="0x1" complete_cpuset="0x1" nodeset="0x1" complete_nodeset="0x1" local_memory="68719476736" gp_index="100"/>
      <object type="NUMANode" os_index="2" cpuset="0x1" complete_cpuset="0x1" nodeset="0x4" complete_nodeset="0x4" local_memory="8589934592" gp_index="102"/>
      <object type="NUMANode" os_index="4" cpuset="0x1" complete_cpuset="0x1" nodeset="0x10" complete_nodeset="0x10" local_memory="549755813888" gp_index="104"/>
      <object type="NUMANode" os_index="6" cpuset="0x1" complete_cpuset="0x1" nodeset="0x40" complete_nodeset="0x40" local_memory="8589934592" gp_index="106"/>
      <object type="PU" os_index="0" cpuset="0x1" complete_cpuset="0x1" nodeset="0x55" complete_nodeset="0x55" gp_index="5"/>
    </object>
    <object type="Package" os_index="1" cpuset="0x2" complete_cpuset="0x2" nodeset="0xaa" complete_nodeset="0xaa" gp_index="12">
      <object type="NUMANode" os_index="1" cpuset="0x2" complete_cpuset="0x2" nodeset="0x2" complete_nodeset="0x2" local_memory="68719476736" gp_index="101"/>
      <object type="NUMANode" os_index="3" cpuset="0x2" complete_cpuset="0x2" nodeset="0x8" complete_nodeset="0x8" local_memory="8589934592" gp_index="103"/>
      <object type="NUMANode" os_index="5" cpuset="0x2" complete_cpuset="0x2" nodeset="0x20" complete_nodeset="0x20" local_memory="547608330240" gp_index="105"/>
      <object type="NUMANode" os_index="7" cpuset="0x2" complete_cpuset="0x2" nodeset="0x80" complete_nodeset="0x80" local_memory="2199023255552" gp_index="107"/>
      <object type="PU" os_index="1" cpuset="0x2" complete_cpuset="0x2" nodeset="0xaa" complete_nodeset="0xaa" gp_index="11"/>
    </object>
  </object>
  <memattr name="Bandwidth" flags="5">
    <memattr_value target_obj_type="NUMANode" target_obj_gp_index="100" value="200000" initiator_cpuset="0x1"/>
    <memattr_value target_obj_type="NUMANode" target_obj_gp_index="102" value="800000" initiator_cpuset="0x1"/>
    <memattr_value target_obj_type="NUMANode" target_obj_gp_index="104" value="30000" initiator_cpuset="0x1"/>
    <memattr_value target_obj_type="NUMANode" target_obj_gp_index="106" value="800000" initiator_cpuset="0x1"/>
    <memattr_value target_obj_type="NUMANode" target_obj_gp_index="101" value="200000" initiator_cpuset="0x2"/>
    <memattr_value target_obj_type="NUMANode" target_obj_gp_index="103" value="600000" initiator_cpuset="0x2"/>
    <memattr_value target_obj_type="NUMANode" target_obj_gp_index="105" value="30000" initiator_cpuset="0x2"/>
    <memattr_value target_obj_type="NUMANode" target_obj_gp_index="107" value="900000" initiator_cpuset="0x2"/>
  </memattr>
  <memattr name="Latency" flags="6">
    <memattr_value target_obj_type="NUMANode" target_obj_gp_index="100" value="80" initiator_cpuset="0x1"/>
    <memattr_value target_obj_type="NUMANode" target_obj_gp_index="102" value="110" initiator_cpuset="0x1"/>
    <memattr_value target_obj_type="NUMANode" target_obj_gp_index="104" value="300" initiator_cpuset="0x1"/>
    <memattr_value target_obj_type="NUMANode" target_obj_gp_index="106" value="110" initiator_cpuset="0x1"/>
    <memattr_value target_obj_type="NUMANode" target_obj_gp_index="101" value="90" initiator_cpuset="0x2"/>
    <memattr_value target_obj_type="NUMANode" target_obj_gp_index="103" value="110" initiator_cpuset="0x2"/>
    <memattr_value target_obj_type="NUMANode" target_obj_gp_index="105" value="300" initiator_cpuset="0x2"/>
    <memattr_value target_obj_type="NUMANode" target_obj_gp_index="107" value="50" initiator_cpuset="0x2"/>
  </memattr>
</topology>
