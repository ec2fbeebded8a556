<?xml version="1.0" encoding="UTF-8"?>
<!-- An invented machine. Its GPUs on buses 1 to 3 have the addresses of the fake drivers' devices. -->
<!DOCTYPE topology SYSTEM "hwloc2.dtd">
<topology version="2.0">
  <object type="Machine" os_index="0" cpuset="0x3f" complete_cpuset="0x3f" nodeset="0x103" complete_nodeset="0x103" allowed_cpuset="0x3f" allowed_nodeset="0x103" gp_index="41">
    <object type="Package" os_index="0" cpuset="0x17" complete_cpuset="0x17" nodeset="0x3" complete_nodeset="0x3" gp_index="28">
      <object type="Group" cpuset="0x13" complete_cpuset="0x13" nodeset="0x1" complete_nodeset="0x1" kind="1001" gp_index="21">
        <object type="NUMANode" os_index="0" cpuset="0x13" complete_cpuset="0x13" nodeset="0x1" complete_nodeset="0x1" local_memory="8589934592" gp_index="100"/>
        <object type="PU" os_index="0" cpuset="0x1" complete_cpuset="0x1" nodeset="0x1" complete_nodeset="0x1" gp_index="2"/>
        <object type="PU" os_index="1" cpuset="0x2" complete_cpuset="0x2" nodeset="0x1" complete_nodeset="0x1" gp_index="3"/>
        <object type="PU" os_index="4" cpuset="0x10" complete_cpuset="0x10" nodeset="0x1" complete_nodeset="0x1" gp_index="4"/>
        <object type="Bridge" bridge_type="0-1" depth="0" bridge_pci="0000:[00-1f]" gp_index="18">
          <object type="Bridge" bridge_type="1-1" depth="1" bridge_pci="0000:[01-0f]" pci_busid="0000:00:01.0" pci_type="0604 [0000:0000] [0000:0000] 00" gp_index="15">
            <object type="PCIDev" pci_busid="0000:01:00.0" pci_type="0302 [0000:0000] [0000:0000] 00" gp_index="5"/>
            <object type="PCIDev" pci_busid="0000:02:00.0" pci_type="0302 [0000:0000] [0000:0000] 00" gp_index="6"/>
            <object type="PCIDev" pci_busid="0000:0a:00.0" pci_type="0207 [0000:0000] [0000:0000] 00" gp_index="9">
              <object type="OSDev" name="ib0" osdev_type="2" gp_index="7"/>
              <object type="OSDev" name="rdma0" osdev_type="3" gp_index="8"/>
            </object>
            <object type="PCIDev" pci_busid="0000:0b:00.0" pci_type="0200 [0000:0000] [0000:0000] 00" gp_index="11">
              <object type="OSDev" name="eth0" osdev_type="2" gp_index="10"/>
            </object>
            <object type="PCIDev" pci_busid="0000:0c:00.0" pci_type="0207 [0000:0000] [0000:0000] 00" gp_index="14">
              <object type="OSDev" name="ib1" osdev_type="2" gp_index="12"/>
              <object type="OSDev" name="rdma1" osdev_type="3" gp_index="13"/>
            </object>
          </object>
          <object type="PCIDev" pci_busid="0000:10:00.0" pci_type="0200 [0000:0000] [0000:0000] 00" gp_index="17">
            <object type="OSDev" name="eth1" osdev_type="2" gp_index="16"/>
          </object>
        </object>
        <object type="Bridge" bridge_type="0-1" depth="0" bridge_pci="0000:[20-2f]" gp_index="20">
          <object type="PCIDev" pci_busid="0000:20:00.0" pci_type="0200 [0000:0000] [0000:0000] 00" gp_index="19"/>
        </object>
      </object>
      <object type="Group" cpuset="0x4" complete_cpuset="0x4" nodeset="0x2" complete_nodeset="0x2" kind="1001" gp_index="27">
        <object type="NUMANode" os_index="1" cpuset="0x4" complete_cpuset="0x4" nodeset="0x2" complete_nodeset="0x2" local_memory="8589934592" gp_index="101"/>
        <object type="PU" os_index="2" cpuset="0x4" complete_cpuset="0x4" nodeset="0x2" complete_nodeset="0x2" gp_index="23"/>
        <object type="Bridge" bridge_type="0-1" depth="0" bridge_pci="0000:[30-3f]" gp_index="26">
          <object type="PCIDev" pci_busid="0000:30:00.0" pci_type="0200 [0000:0000] [0000:0000] 00" gp_index="25">
            <object type="OSDev" name="eth2" osdev_type="2" gp_index="24"/>
          </object>
        </object>
      </object>
    </object>
    <object type="Package" os_index="1" cpuset="0x28" complete_cpuset="0x28" nodeset="0x100" complete_nodeset="0x100" gp_index="40">
      <object type="NUMANode" os_index="8" cpuset="0x28" complete_cpuset="0x28" nodeset="0x100" complete_nodeset="0x100" local_memory="8589934592" gp_index="108"/>
      <object type="PU" os_index="3" cpuset="0x8" complete_cpuset="0x8" nodeset="0x100" complete_nodeset="0x100" gp_index="30"/>
      <object type="PU" os_index="5" cpuset="0x20" complete_cpuset="0x20" nodeset="0x100" complete_nodeset="0x100" gp_index="31"/>
      <object type="Bridge" bridge_type="0-1" depth="0" bridge_pci="0000:[03-03]" gp_index="33">
        <object type="PCIDev" pci_busid="0000:03:00.0" pci_type="0302 [0000:0000] [0000:0000] 00" gp_index="32"/>
      </object>
      <object type="Bridge" bridge_type="0-1" depth="0" bridge_pci="00a1:[00-ff]" gp_index="39">
        <object type="PCIDev" pci_busid="00a1:01:00.0" pci_type="0380 [0000:0000] [0000:0000] 00" gp_index="34"/>
        <object type="PCIDev" pci_busid="00a1:02:00.0" pci_type="0200 [0000:0000] [0000:0000] 00" gp_index="36">
          <object type="OSDev" name="far0" osdev_type="2" gp_index="35"/>
        </object>
        <object type="PCIDev" pci_busid="00a1:02:00.1" pci_type="0200 [0000:0000] [0000:0000] 00" gp_index="38">
          <object type="OSDev" name="far1" osdev_type="2" gp_index="37"/>
        </object>
      </object>
    </object>
  </object>
</topology>
